"""The readable paths under results/<experiment>/, which are copies of finished jobs."""

import json
import os
import sys
import time
from pathlib import Path

from snow_rl.hardware import find_opengl
from snow_rl.stages import JOB_RECORD
from snow_rl.workflow.plan import BASELINE, Job, Plan

MARKERS = Path(".snakemake/snow_rl/published")
SINGLE = {"expanded": "expand", "verification": "verify", "tables": "tables", "figures": "figures", "video": "video"}
MECHANICS = "mechanics"  # the plate tests' figure alone, which needs no training
PER_RUN = {"finetuned": "finetune", "onnx": "export"}
SEED = r"seed(?:0|[1-9]\d{0,8}|[12]\d{9})"
PATTERN = "|".join([BASELINE, MECHANICS, *SINGLE, f"trained/{SEED}", *(rf"{name}/\w+/{SEED}" for name in PER_RUN)])


def wanted(plan: Plan) -> list[str]:
    if plan.config.task != "g1":
        artifacts = [f"trained/seed{seed}" for seed in plan.config.seeds] + ["tables", "figures"]
    else:
        artifacts = [BASELINE, *SINGLE, *(f"{name}/{arm}/seed{seed}" for name in PER_RUN for arm, seed in plan.runs)]
        if not _can_film(plan):
            artifacts.remove("video")
    return [f"results/{plan.config.experiment}/{artifact}" for artifact in artifacts]


def _can_film(plan: Plan) -> bool:
    if not plan.config.video.seconds:
        return False
    if Path(plan.job("video").folder).is_dir() or find_opengl():
        return True
    print("No OpenGL was found, so there will be no video. On Debian, install libosmesa6.", file=sys.stderr)
    return False


def job_behind(plan: Plan, artifact: str) -> Job:
    name, *arguments = artifact.replace("/seed", "/").split("/")
    if name == BASELINE:
        return plan.policy(BASELINE)
    if name == MECHANICS:
        return plan.job("figures", "validate_mechanics")
    return plan.job((SINGLE | PER_RUN | {"trained": "train_baseline"})[name], *arguments)


def freshness_marker(published: Path, job: Job) -> str:
    """A file that is newer than `published` exactly when that is a copy of some other job.

    Snakemake then sees a stale copy by modification time alone, even with its own records gone.
    """
    # A folder each, because Snakemake lists a folder once and misses the markers of later targets.
    record, marker = published / JOB_RECORD, MARKERS / published / "marker"
    is_current = record.is_file() and json.loads(record.read_bytes())["folder"] == job.folder
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.write_text(str(time.time_ns()))
    if is_current:
        os.utime(marker, (0, 0))
    return str(marker)
