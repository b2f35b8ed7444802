rule tables:
    """Gather episodes and learning curves, and summarise them."""
    input:
        inputs_of("tables"),
    output:
        directory(folder("tables")),
    log:
        log_file("tables"),
    benchmark:
        timing("tables")
    conda:
        environment
    shell:
        RUN_JOB


rule figures:
    """Draw the tables."""
    input:
        inputs_of("figures"),
    output:
        report(directory(folder("figures")), patterns=["{name}.png"], category="Figures"),
    log:
        log_file("figures"),
    benchmark:
        timing("figures")
    conda:
        environment
    shell:
        RUN_JOB


rule video:
    """Film the baseline beside a fine-tuned policy. It runs where OpenGL was looked for."""
    input:
        inputs_of("video"),
    output:
        directory(folder("video")),
    log:
        log_file("video"),
    benchmark:
        timing("video")
    localrule: True
    conda:
        environment
    shell:
        RUN_JOB
