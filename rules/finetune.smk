rule finetune:
    """Train one arm and seed on snow."""
    input:
        inputs_of("finetune"),
    output:
        directory(folder("finetune")),
    log:
        log_file("finetune"),
    benchmark:
        timing("finetune")
    priority: 1
    conda:
        environment
    threads: share_of_cores(len(plan.runs))
    resources:
        gpu=GPUS,
    shell:
        RUN_JOB


rule export:
    """Write a fine-tuned actor as ONNX."""
    input:
        inputs_of("export"),
    output:
        directory(folder("export")),
    log:
        log_file("export"),
    benchmark:
        timing("export")
    conda:
        environment
    shell:
        RUN_JOB
