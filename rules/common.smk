import re
import shlex
import sys

from snow_rl.checkpoint.locate import locate
from snow_rl.config.arms import BASELINE, RANDOM
from snow_rl.config.lookup import find_course
from snow_rl.config.schema import Run
from snow_rl.config.training import Simulation
from snow_rl.workflow import experiment, publish
from snow_rl.workflow.experiment import BENCHMARK
from snow_rl.workflow.graph import RECEIPTS
from snow_rl.workflow.session import named_errors, needs_gpu
from snow_rl.workflow.store import STORE

PYTHON = shlex.quote(sys.executable).replace("{", "{{").replace("}", "}}")
RUN_JOB = "exec %s -m snow_rl.workflow {output:q} {threads} {log:q}" % PYTHON
COPY = "%s -m snow_rl.workflow.publish copy {input.result:q} {params.folder:q} 2>&1 | tee {log:q} >&2" % PYTHON
WITHDRAW = "%s -m snow_rl.workflow.publish withdraw {params.folders:q} 2>&1 | tee {log:q} >&2" % PYTHON
GPUS = int(needs_gpu(study.backend, study.device))

IS_G1 = study.task == "g1"
POLICIES = [*study.baselines, *study.runs] if IS_G1 else [Run(study.task, 0, seed) for seed in study.seeds]
FILMED = [*study.baselines[:1], *study.runs[:1]]
SHOWCASE = FILMED[-1]
CROSS_CHECKS = list(experiment.CROSS_CHECKS) if IS_G1 and study.evaluation.cross_checks else []


wildcard_constraints:
    arm=r"[\w.-]+",
    policy=r"[\w.-]+",
    replicate=r"\d+",
    seed=r"\d+",
    digest=r"[0-9a-f]{16}",
    artifact=publish.PATTERN,


def environment(wildcards):
    """The one that environment.yml creates. Naming it without --use-conda would still need conda installed."""
    methods = {method.name for method in workflow.deployment_settings.deployment_method}
    return "snow-rl" if "CONDA" in methods else None


def receipt(job):
    """Says where in the store a job's result is. snow_rl/workflow/graph.py explains why that is the output."""
    return f"{RECEIPTS}/{job}/{{digest}}/receipt.json"


def log_file(job):
    return f"{STORE}/logs/{job}/{{digest}}.log"


def timing(job):
    return f"{STORE}/logs/{job}/{{digest}}.tsv"


def share_of_cores(jobs):
    """Many runs on a core each finish sooner than the same runs in turn on all cores."""
    return max(1, (workflow.resource_settings.cores or 1) // (1 if GPUS else max(jobs, 1)))


def arm(wildcards):
    return study.arm(wildcards.arm)


def simulator(wildcards):
    return experiment.simulator(study, wildcards.simulator)


def baseline(replicate):
    if study.baseline:
        return result("import_baseline")
    return result("adapt_baseline" if study.adapted else "train_baseline", seed=baseline_seed(replicate))


def baseline_seed(replicate):
    return study.pretrain.seed + int(replicate)


def trained(policy, replicate, seed):
    """The checkpoint of a run."""
    if not IS_G1:
        return result("train_baseline", seed=seed)
    if policy == BASELINE:
        return baseline(replicate)
    return result("finetune", arm=policy, replicate=replicate, seed=seed)


def before_expansion(wildcards):
    """`policy` is the baseline, or an arm that names a checkpoint of its own."""
    if wildcards.policy == BASELINE:
        return baseline(wildcards.replicate)
    return result("import_start", arm=wildcards.policy)


def warm_start(rule, wildcards):
    """The job of `expand` or `verify` that an arm starts from. Random weights need neither."""
    if arm(wildcards).start == RANDOM:
        return []
    policy = BASELINE if arm(wildcards).start == BASELINE else wildcards.arm
    return result(rule, policy=policy, replicate=wildcards.replicate)


def for_g1(rule, **wildcards):
    return [result(rule, **wildcards)] if IS_G1 else []


@named_errors()
def published(artifact):
    """The job that copies a result to results/<experiment>/<artifact>."""
    return session.graph.published(artifact, job_behind(artifact))


def job_behind(artifact):
    replicate, path = re.fullmatch(r"(?:replicate(\d+)/)?(.+)", artifact).groups("0")
    match path.split("/"):
        case ["pretrained"]:
            return result("train_baseline", seed=baseline_seed(replicate))
        case ["baseline"]:
            return baseline(replicate)
        case ["expanded"]:
            return result("expand", policy=BASELINE, replicate=replicate)
        case ["verification"]:
            return result("verify", policy=BASELINE, replicate=replicate)
        case ["finetuned", name, seed]:
            return result("finetune", arm=name, replicate=replicate, seed=seed.removeprefix("seed"))
        case ["onnx", name, seed]:
            return result("export", arm=name, replicate=replicate, seed=seed.removeprefix("seed"))
        case ["trained", seed]:
            return result("train_baseline", seed=seed.removeprefix("seed"))
        case ["figures"]:
            return result("figures", source="tables")
        case ["mechanics"]:
            return result("figures", source="validate_mechanics")
        case ["tables" | "video" as stage]:
            return result(stage)


def artifacts():
    """All that the config asks for below results/<experiment>/."""
    if not IS_G1:
        return [*(f"trained/seed{seed}" for seed in study.seeds), "tables", "figures"]
    wanted, of_a_baseline = [], ["baseline", "expanded", "verification"]
    if study.adapted and not study.baseline:
        of_a_baseline.append("pretrained")
    for policy, replicate, seed in POLICIES:
        own = [f"finetuned/{policy}/seed{seed}", f"onnx/{policy}/seed{seed}"]
        names = of_a_baseline if policy == BASELINE else own
        wanted += [f"replicate{replicate}/{name}" if replicate else name for name in names]
    wanted += ["tables", "figures"]
    if session.can_film:
        wanted.append("video")
    if (session.folder / "mechanics/job.json").exists():  # made only when asked for, but then kept up to date
        wanted.append("mechanics")
    return wanted


def everything_published(wildcards):
    return [published(artifact) for artifact in artifacts()]


def left_over(wildcards):
    return publish.left_over(session.folder, set(artifacts()))


def whole_experiment(wildcards):
    receipts = everything_published(wildcards)
    if left_over(wildcards):
        receipts.append(session.graph.unmet("withdraw"))
    session.end_with_summary(receipts)
    return receipts
