rule train_baseline:
    """Train a policy from nothing."""
    output:
        directory(folder("train_baseline")),
    log:
        log_file("train_baseline"),
    benchmark:
        timing("train_baseline")
    priority: 1
    conda:
        environment
    threads: share_of_cores(1 if plan.config.task == "g1" else len(plan.config.seeds))
    resources:
        gpu=GPUS,
    shell:
        RUN_JOB


rule import_baseline:
    """Check and convert the checkpoint named by `baseline`."""
    output:
        directory(folder("import_baseline")),
    log:
        log_file("import_baseline"),
    benchmark:
        timing("import_baseline")
    priority: 1
    conda:
        environment
    resources:
        gpu=GPUS,
    shell:
        RUN_JOB
