rule evaluate:
    """Score one policy on every terrain."""
    input:
        inputs_of("evaluate"),
    output:
        directory(folder("evaluate")),
    log:
        log_file("evaluate"),
    benchmark:
        timing("evaluate")
    conda:
        environment
    threads: share_of_cores(len(plan.runs) + 1)
    resources:
        gpu=GPUS,
    shell:
        RUN_JOB


rule evaluate_stock:
    """Score the baseline on Playground's unmodified task."""
    input:
        inputs_of("evaluate_stock"),
    output:
        directory(folder("evaluate_stock")),
    log:
        log_file("evaluate_stock"),
    benchmark:
        timing("evaluate_stock")
    conda:
        environment
    resources:
        gpu=GPUS,
    shell:
        RUN_JOB


rule validate_mechanics:
    """Press and drag a plate through the simulator, beside the published laws."""
    output:
        directory(folder("validate_mechanics")),
    log:
        log_file("validate_mechanics"),
    benchmark:
        timing("validate_mechanics")
    conda:
        environment
    resources:
        gpu=GPUS,
    shell:
        RUN_JOB


rule validate_sensing:
    """Measure the sensors against the truth."""
    input:
        inputs_of("validate_sensing"),
    output:
        directory(folder("validate_sensing")),
    log:
        log_file("validate_sensing"),
    benchmark:
        timing("validate_sensing")
    conda:
        environment
    resources:
        gpu=GPUS,
    shell:
        RUN_JOB
