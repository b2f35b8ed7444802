from pathlib import Path

RUN_JOB = 'exec "$SNOW_RL_PYTHON" -m snow_rl.workflow {output:q} {threads} {log:q}'
GPUS = int(session.needs_gpu(plan.config))


wildcard_constraints:
    job=r"(?:[\w.-]+/)*[0-9a-f]{16}",


def environment(wildcards):
    """The one that environment.yml creates. Naming it without --use-conda would still need conda installed."""
    methods = {method.name for method in workflow.deployment_settings.deployment_method}
    return "snow-rl" if "CONDA" in methods else None


def folder(stage):
    return f"{STORE}/{stage}/{{job}}"


def log_file(stage):
    return f"{STORE}/logs/{stage}/{{job}}.log"


def timing(stage):
    return f"{STORE}/logs/{stage}/{{job}}.tsv"


def inputs_of(stage):
    def parents(wildcards):
        job = plan.job_at(folder(stage).format(job=wildcards.job))
        return [parent.folder for parent in job.inputs.values()]

    return parents


def published_inputs(wildcards):
    job = publish.job_behind(plan, wildcards.artifact)
    path = Path("results", wildcards.experiment, wildcards.artifact)
    return {"job": job.folder, "marker": publish.freshness_marker(path, job)}


def share_of_cores(jobs):
    """Many runs on a core each finish sooner than the same runs in turn on all cores."""
    return max(1, (workflow.resource_settings.cores or 1) // (1 if GPUS else max(jobs, 1)))
