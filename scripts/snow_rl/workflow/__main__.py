"""Run one job: python -m snow_rl.workflow FOLDER THREADS LOG. The Snakefile calls this."""

import importlib
import logging
import os
import sys
from pathlib import Path

from snow_rl.config.schema import Config
from snow_rl.errors import SnowError
from snow_rl.files import staged, write_json
from snow_rl.hardware import describe_hardware, find_opengl
from snow_rl.stages import JOB_RECORD, Context
from snow_rl.workflow import cores
from snow_rl.workflow.plan import STORE, Plan
from snow_rl.workflow.session import CONFIG_VARIABLE

log = logging.getLogger("snow_rl")


def run(folder: str) -> None:
    plan = Plan(Config.model_validate_json(os.environ[CONFIG_VARIABLE]))
    job = plan.job_at(folder)
    name = " ".join((job.stage, *job.arguments))
    backend = ""
    if job.stage == "video":
        if not (opengl := find_opengl()):
            raise SnowError("the video needs OpenGL, and none was found; on Debian, install libosmesa6")
        os.environ["MUJOCO_GL"] = opengl
    if "backend" in job.settings:
        from snow_rl.physics import choose_backend

        backend = choose_backend(job.settings["backend"], job.settings["device"])
        log.info("%s: on the %s back end", name, backend)
    else:
        os.environ["JAX_PLATFORMS"] = "cpu"  # leave the GPU to the jobs that asked for it
    inputs = {key: Path(parent.folder) for key, parent in job.inputs.items()}
    scratch = Path(folder.replace(STORE, f"{STORE}/progress", 1))
    with staged(Path(folder), overwrite=True) as draft:
        context = Context(name, job.definition, inputs, draft, scratch, backend, plan.config.baseline)
        importlib.import_module(f"snow_rl.stages.{job.stage}").run(context)
        facts = {"folder": folder, "backend": backend, "hardware": describe_hardware()}
        write_json(draft / JOB_RECORD, job.definition | facts)
    for state in scratch.glob("*.npz"):
        state.unlink()


def main(folder: str, threads: str, log_file: str) -> int:
    log.setLevel(logging.INFO)
    log.propagate = False
    log.handlers = [logging.StreamHandler(), logging.FileHandler(log_file, encoding="utf-8")]
    try:
        with cores.claimed(int(threads)):
            run(folder)
    except (SnowError, OSError) as error:
        log.error("error: %s", error)
        return 1
    except Exception:
        log.exception("%s failed", folder)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
