import re

from snow_rl.workflow import publish, session
from snow_rl.workflow.plan import STORE

# Snakemake has already merged --configfile and --config into `config`, over none of the defaults.
plan = session.start(workflow.configfiles, config)


include: "rules/common.smk"
include: "rules/baseline.smk"
include: "rules/warmstart.smk"
include: "rules/finetune.smk"
include: "rules/evaluate.smk"
include: "rules/figures.smk"


onstart:
    session.lock_folder()


rule all:
    default_target: True
    input:
        publish.wanted(plan),
    localrule: True


rule publish:
    """Copy a finished job to its readable path. A failed rerun never gets here, so the old copy stays."""
    input:
        unpack(published_inputs),
    output:
        directory("results/{experiment}/{artifact}"),
    log:
        "results/_store/logs/publish/{experiment}/{artifact}.log",
    wildcard_constraints:
        experiment=re.escape(plan.config.experiment),
        artifact=publish.PATTERN,
    localrule: True
    conda:
        environment
    shell:
        "cp -R {input.job:q} {output:q} 2> {log:q}"
