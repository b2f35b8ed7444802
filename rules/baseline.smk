rule train_baseline:
    """Train a policy from nothing."""
    output:
        receipt("train_baseline/{seed}"),
    log:
        log_file("train_baseline/{seed}"),
    benchmark:
        timing("train_baseline/{seed}")
    priority: 2
    conda:
        environment
    threads: share_of_cores(len(study.baselines) if IS_G1 else len(study.seeds))
    resources:
        gpu=GPUS,
        nodes=1,  # or SLURM may split several GPUs between nodes
    params:
        task=study.task,
        seed=lambda w: int(w.seed),
        network=study.pretrain.network,
        simulation=study.pretrain.simulation if IS_G1 else None,
        curriculum=study.pretrain.curriculum,
        ppo=study.pretrain.ppo,
        backend=study.backend,
        device=study.device,
    shell:
        RUN_JOB


rule adapt_baseline:
    """Go on training it with the settings under `adapt`."""
    input:
        start=lambda w: result("train_baseline", seed=w.seed),
    output:
        receipt("adapt_baseline/{seed}"),
    log:
        log_file("adapt_baseline/{seed}"),
    benchmark:
        timing("adapt_baseline/{seed}")
    priority: 2
    conda:
        environment
    threads: share_of_cores(len(study.baselines))
    resources:
        gpu=GPUS,
        nodes=1,
    params:
        seed=lambda w: int(w.seed),
        simulation=lambda w: study.adapted.simulation,
        ppo=lambda w: study.adapted.ppo,
        backend=study.backend,
        device=study.device,
    shell:
        RUN_JOB


rule import_baseline:
    """Check and convert the checkpoint named by `baseline`."""
    output:
        receipt("import_baseline"),
    log:
        log_file("import_baseline"),
    benchmark:
        timing("import_baseline")
    priority: 2
    conda:
        environment
    resources:
        gpu=GPUS,
        nodes=1,
    params:
        checkpoint=lambda w: locate(study.baseline),  # a path counts by its content
        seed=study.pretrain.seed,
        backend=study.backend,
        device=study.device,
    shell:
        RUN_JOB
