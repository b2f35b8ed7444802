"""One call of Snakemake: its config, its lock, how it stops, and how it ends."""

import atexit
import contextlib
import functools
import importlib.util
import shutil
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import filelock
import psutil

from snow_rl.config.load import load_config, parse_overrides
from snow_rl.config.schema import Config
from snow_rl.errors import SnowError
from snow_rl.hardware import find_opengl
from snow_rl.platforms import require_posix
from snow_rl.workflow import arguments, claims, slurm, store
from snow_rl.workflow.graph import Graph

WORKFLOW_LOCK = Path(".snakemake/snow_rl.lock")
STARTED_WITH = Path(".snakemake/snow_rl/config.json")


@contextlib.contextmanager
def named_errors() -> Iterator[None]:
    """Snakemake would bury the message in a traceback."""
    try:
        yield
    except (SnowError, OSError) as error:
        sys.exit(f"error: {error}")


class Session:
    @named_errors()
    def __init__(self, workflow: Any) -> None:
        require_posix("the workflow")
        self.workflow = workflow
        # A cluster's job reads the Snakefile again, perhaps hours after the user has edited the config files.
        self.config = self._typed_config() if workflow.is_main_process else _config_at_start()
        self.folder = store.RESULTS / self.config.experiment
        self.graph = Graph(workflow, self.config.experiment)
        self._lock = filelock.FileLock(WORKFLOW_LOCK, timeout=0)

    def _typed_config(self) -> Config:
        typed, kept = arguments.split(sys.argv[1:]), self.workflow.config_settings
        dropped = typed.files[: -len(kept.configfiles)]
        if dropped and self.workflow.overwrite_workdir:  # Snakemake has left the folder that they are relative to
            raise SnowError("with --directory, list all files after one --configfile, or use `snow-rl run`")
        entries = typed.entries or kept.config_args  # the latter may come from a profile
        return load_config([*dropped, *kept.configfiles], parse_overrides(entries))

    @named_errors()
    def result(self, stage: str, **wildcards: object) -> str:
        """The receipt of a rule's job, to use as an input. A cluster's job has its inputs from its order instead."""
        return self.graph.result(stage, **wildcards) if self.workflow.is_main_process else str(STARTED_WITH)

    @functools.cached_property
    def can_film(self) -> bool:
        if not self.config.video.seconds:
            return False
        if self.result("video") in self.graph.finished or find_opengl():
            return True
        print("No OpenGL was found, so there will be no video. On Debian, install libosmesa6.", file=sys.stderr)
        return False

    def start(self) -> None:
        """Snakemake's own lock would outlive a kill, and block the rerun."""
        try:
            self._lock.acquire()
        except filelock.Timeout:
            self.fail()
            sys.exit("error: another workflow is running in this folder")
        STARTED_WITH.parent.mkdir(parents=True, exist_ok=True)
        STARTED_WITH.write_text(self.config.model_dump_json(), encoding="utf-8")
        self.graph.send_orders()
        signal.signal(signal.SIGTERM, _stop)
        if self.workflow.executor_plugin.name == "slurm":
            slurm.watch_for_preemption()

    def end_with_summary(self, receipts: list[str]) -> None:
        """At exit, because Snakemake calls no hook when there is nothing to do."""
        if self.workflow.executor_plugin is not None and not self.workflow.dryrun:
            atexit.unregister(self._finish)
            atexit.register(self._finish, receipts)

    def fail(self) -> None:
        atexit.unregister(self._finish)

    def _finish(self, receipts: list[str]) -> None:
        if not all(Path(path).is_file() for path in receipts):
            return
        with contextlib.suppress(filelock.Timeout), self._lock:
            made = [store.Receipt.read(path) for path in self.graph.orders if Path(path).is_file()]
            claims.keep_only(self.config.experiment, [Path(receipt.folder) for receipt in made])
        for table in filter(Path.is_file, (self.folder / "figures/success.md", self.folder / "figures/table.md")):
            print(f"\n{table.read_text(encoding='utf-8')}")
        print(f"Report: {self.folder / 'figures/report.html'}")


def _config_at_start() -> Config:
    return Config.model_validate_json(STARTED_WITH.read_bytes())


def _stop(*_: object) -> NoReturn:
    """Treat SIGTERM like Ctrl-C. Snakemake would let the running jobs go on, for hours, and signal none."""
    for job in psutil.Process().children():
        with contextlib.suppress(psutil.NoSuchProcess):
            job.terminate()
    raise KeyboardInterrupt


def needs_gpu(backend: str, device: str) -> bool:
    """What JAX will find, guessed without importing it."""
    if backend == "native" or device != "auto":
        return device == "gpu"
    return bool(shutil.which("nvidia-smi") and importlib.util.find_spec("jax_plugins"))
