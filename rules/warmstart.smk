rule import_start:
    """Check and convert the checkpoint named by a recipe's `start`."""
    output:
        receipt("import_start/{arm}"),
    log:
        log_file("import_start/{arm}"),
    benchmark:
        timing("import_start/{arm}")
    priority: 2
    conda:
        environment
    resources:
        gpu=GPUS,
        nodes=1,
    params:
        checkpoint=lambda w: locate(arm(w).start),
        assume_layout=lambda w: arm(w).assume_layout,
        seed=study.pretrain.seed,
        backend=study.backend,
        device=study.device,
    shell:
        RUN_JOB


rule expand:
    """Add zero rows for the snow inputs."""
    input:
        source=before_expansion,
    output:
        receipt("expand/{policy}/{replicate}"),
    log:
        log_file("expand/{policy}/{replicate}"),
    benchmark:
        timing("expand/{policy}/{replicate}")
    priority: 2
    conda:
        environment
    shell:
        RUN_JOB


rule verify:
    """Prove that expanding changed nothing. Fine-tuning needs the report."""
    input:
        source=before_expansion,
        expanded=lambda w: result("expand", policy=w.policy, replicate=w.replicate),
    output:
        receipt("verify/{policy}/{replicate}"),
    log:
        log_file("verify/{policy}/{replicate}"),
    benchmark:
        timing("verify/{policy}/{replicate}")
    priority: 2
    conda:
        environment
    resources:
        gpu=GPUS,
        nodes=1,
    params:
        backend=study.backend,
        device=study.device,
    shell:
        RUN_JOB
