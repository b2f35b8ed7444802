rule expand:
    """Add zero rows for the snow inputs."""
    input:
        inputs_of("expand"),
    output:
        directory(folder("expand")),
    log:
        log_file("expand"),
    benchmark:
        timing("expand")
    priority: 1
    conda:
        environment
    shell:
        RUN_JOB


rule verify:
    """Prove that expanding changed nothing. Fine-tuning needs the report."""
    input:
        inputs_of("verify"),
    output:
        directory(folder("verify")),
    log:
        log_file("verify"),
    benchmark:
        timing("verify")
    priority: 1
    conda:
        environment
    resources:
        gpu=GPUS,
    shell:
        RUN_JOB
