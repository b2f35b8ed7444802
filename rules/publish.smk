rule publish:
    """Copy a finished job to its readable path. A failed rerun never gets here, so the old copy stays."""
    input:
        result=lambda w: job_behind(w.artifact),
    output:
        touch(receipt("publish/{artifact}")),
    log:
        log_file("publish/{artifact}"),
    priority: 3
    localrule: True
    conda:
        environment
    params:
        folder=lambda w: session.folder / w.artifact,
    shell:
        COPY


rule target:
    """Makes each readable path a target. It has no command, because Snakemake would first delete the folder."""
    input:
        lambda w: published(w.artifact),
    output:
        report(directory(f"{session.folder}/{{artifact}}"), patterns=["{name}.png"], category="Figures"),
    localrule: True


rule withdraw:
    """Once all else is published, remove the copies that the config no longer asks for."""
    input:
        everything_published,
    output:
        touch(f"{RECEIPTS}/withdraw/receipt.json"),
    log:
        f"{STORE}/logs/withdraw.log",
    localrule: True
    conda:
        environment
    params:
        folders=left_over,
    shell:
        WITHDRAW
