"""Run one job: python -m snow_rl.workflow RECEIPT THREADS LOG. The rules call this."""

import contextlib
import functools
import importlib
import logging
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import filelock

from snow_rl.errors import SnowError
from snow_rl.files import write_json
from snow_rl.hardware import collect_garbage_seldom, describe_hardware, find_opengl
from snow_rl.stages import Context
from snow_rl.workflow import claims, cores, store
from snow_rl.workflow.definition import Order

log = logging.getLogger("snow_rl")


class Job:
    def __init__(self, order: Order) -> None:
        self.order = order
        self.definition = order.outline() | {"inputs": order.input_contents(store.Receipt.read)}
        self.folder = store.folder_for(self.definition)
        self.parts: list[str] = []

    def run(self, threads: int) -> store.Receipt:
        """Snakemake plans a job when its inputs are not yet known. They may turn out as before, and then it is done."""
        with self._held(self.folder) as is_done:
            if is_done:
                log.info("%s: already done, in %s", self.order.name, self.folder)
                return store.Receipt.of(store.read_record(self.folder))
            with cores.claimed(threads):
                return store.Receipt.of(self._make())

    def _make(self) -> store.Record:
        order, backend = self.order, _set_up_hardware(self.order)
        inputs, draft = order.each_input(_checked_folder), self._empty_draft("draft")
        context = Context(
            order.name, self.definition, order.settings, inputs, draft, self._scratch, backend, self._part
        )
        weights = importlib.import_module(f"snow_rl.stages.{order.stage}").run(context)
        facts = {
            "name": order.name,
            "folder": str(self.folder),
            "input_folders": order.each_input(_folder_name),
            "parts": self.parts,
            "backend": backend,
            "hardware": describe_hardware(),
        }
        record = store.commit(draft, self.definition | facts, weights)
        shutil.rmtree(draft)
        for state in self._scratch.glob("*.npz"):
            state.unlink()
        return record

    def _part(self, settings: dict[str, Any], write: Callable[[Path], object]) -> Path:
        definition = self.definition | {"stage": f"{self.order.stage}_parts", "settings": settings}
        folder = store.folder_for(definition)
        with self._held(folder) as is_done:
            if not is_done:
                draft = self._empty_draft("part")
                draft.mkdir()
                write(draft)
                store.commit(draft, definition | {"name": f"parts of {self.order.name}", "folder": str(folder)})
                shutil.rmtree(draft)
        self.parts.append(str(folder))
        return folder

    @contextlib.contextmanager
    def _held(self, folder: Path) -> Iterator[bool]:
        """Become the only writer of a stored folder, and say whether its work is done already."""
        claims.add(self.order.experiment, folder)
        lock = store.lock(folder)
        try:
            held = lock.acquire(timeout=0)
        except filelock.Timeout:
            log.info("%s: waiting for another process, which is doing the same job", self.order.name)
            held = lock.acquire()
        with held:
            if self.order.forced:
                yield str(folder) in self.parts  # a job may need the same part twice
                return
            if store.damage(folder) and (copy := store.whole_copy(folder)):
                store.restore(copy, folder)
            yield not store.damage(folder)

    @functools.cached_property
    def _scratch(self) -> Path:
        """TensorBoard shows its path, so it holds the wildcards. The job may have begun under other ones."""
        root = store.PROGRESS / self.order.stage
        folder = next(root.rglob(self.folder.name), root.joinpath(*self.order.wildcards.values(), self.folder.name))
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / store.PROGRESS_RECORD, {"name": self.order.name, "folder": str(self.folder)})
        return folder

    def _empty_draft(self, name: str) -> Path:
        shutil.rmtree(self._scratch / name, ignore_errors=True)  # a killed job leaves one
        return self._scratch / name


def _folder_name(receipt: str) -> str:
    return store.Receipt.read(receipt).folder


def _checked_folder(receipt: str) -> Path:
    folder = Path(_folder_name(receipt))
    if problem := store.damage(folder):
        raise SnowError(f"{folder} is damaged: {problem}; run again to rebuild it")
    return folder


def _set_up_hardware(order: Order) -> str:
    """Returns the back end's name, for a stage that simulates."""
    if order.stage == "video":
        if not (opengl := find_opengl()):
            raise SnowError("the video needs OpenGL, and none was found; on Debian, install libosmesa6")
        os.environ["MUJOCO_GL"] = opengl
    if "backend" not in order.settings:
        os.environ["JAX_PLATFORMS"] = "cpu"  # leave the GPU to the jobs that asked for it
        return ""
    from snow_rl.physics import choose_backend

    backend = choose_backend(order.settings["backend"], order.settings["device"])
    log.info("%s: on the %s back end", order.name, backend)
    return backend


def main(receipt: str, threads: str, log_file: str) -> int:
    collect_garbage_seldom()
    log.setLevel(logging.INFO)
    log.propagate = False
    log.handlers = [logging.StreamHandler(), logging.FileHandler(log_file, encoding="utf-8")]
    try:
        Job(Order.read(Path(receipt))).run(int(threads)).write(Path(receipt))
    except (SnowError, OSError) as error:
        log.error("error: %s", error)
        return 1
    except Exception:
        log.exception("%s failed", receipt)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
