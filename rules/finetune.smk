rule finetune:
    """Train one arm and seed on snow."""
    input:
        start=lambda w: warm_start("expand", w),
        verification=lambda w: warm_start("verify", w),
    output:
        receipt("finetune/{arm}/{replicate}/{seed}"),
    log:
        log_file("finetune/{arm}/{replicate}/{seed}"),
    benchmark:
        timing("finetune/{arm}/{replicate}/{seed}")
    priority: 2
    conda:
        environment
    threads: share_of_cores(len(study.runs))
    resources:
        gpu=GPUS,
        nodes=1,
    params:
        seed=lambda w: experiment.training_seed(int(w.seed), int(w.replicate)),
        blank=lambda w: arm(w).blank,
        network=lambda w: arm(w).network,
        terrains=lambda w: experiment.terrain_mix(study, arm(w)),
        sensors=lambda w: arm(w).finetune.sensors,
        simulation=lambda w: arm(w).finetune.simulation,
        curriculum=lambda w: arm(w).finetune.curriculum,
        ppo=lambda w: arm(w).finetune.ppo,
        backend=study.backend,
        device=study.device,
    shell:
        RUN_JOB


rule export:
    """Write a fine-tuned actor as ONNX."""
    input:
        policy=lambda w: trained(w.arm, w.replicate, w.seed),
    output:
        receipt("export/{arm}/{replicate}/{seed}"),
    log:
        log_file("export/{arm}/{replicate}/{seed}"),
    benchmark:
        timing("export/{arm}/{replicate}/{seed}")
    conda:
        environment
    shell:
        RUN_JOB
