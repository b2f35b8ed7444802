from snow_rl.workflow.session import Session

session = Session(workflow)
study = session.config  # config.yaml, --configfile and --config, merged and checked
result = session.result  # result("expand", …) is the output of that rule's job with those wildcards


include: "rules/common.smk"
include: "rules/baseline.smk"
include: "rules/warmstart.smk"
include: "rules/finetune.smk"
include: "rules/evaluate.smk"
include: "rules/figures.smk"
include: "rules/publish.smk"


onstart:
    session.start()


onerror:
    session.fail()


rule all:
    default_target: True
    input:
        whole_experiment,
    localrule: True
