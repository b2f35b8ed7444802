"""All that decides a job's result. Its digest names the job's folder in the store."""

import dataclasses
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snow_rl import fingerprint, terms
from snow_rl.checkpoint.locate import files_of
from snow_rl.config.training import Simulation
from snow_rl.files import file_digests, json_digest
from snow_rl.workflow import store

# Code that cannot change a result is left out of the digests.
PLUMBING = (
    "api", "checkpoint.locate", "config.values", "errors", "files", "fingerprint", "hardware", "platforms",
    "physics.compiled", "ppo.progress", "ppo.snapshot", "resources",
)  # fmt: skip
OTHER_FORMATS = (  # the store holds only Brax's
    "checkpoint.msgpack_format", "checkpoint.onnx_format", "checkpoint.onnx_graph", "checkpoint.onnx_parse",
    "checkpoint.safetensors_format",
)  # fmt: skip
UNUSED_CODE = {
    "import_baseline": ("sensing",),
    "import_start": (),
    "export": (),
    "evaluate_stock": (*OTHER_FORMATS, "sensing"),
}
OTHER_TASK = {"g1": "tasks.halfcheetah", "halfcheetah": "tasks.flat"}
LIBRARIES = {
    "tables": ("numpy", "pandas", "scipy"),
    "figures": ("jinja2", "matplotlib", "numpy", "pandas", "scipy"),
    "export": ("numpy", "onnx"),
}
CITES_ITS_INPUTS = ("tables",)  # so it follows how they were made, as well as what they hold


@dataclass(frozen=True)
class Order:
    """What a rule asks of one job. It reaches the job as a file."""

    stage: str
    wildcards: dict[str, str]
    settings: dict[str, Any]  # the rule's params, as JSON
    sources: list[str]  # those of the settings that are paths to the user's files
    inputs: dict[str, Any]  # a receipt's path, or a list of them
    experiment: str
    forced: bool

    @property
    def name(self) -> str:
        shown = [f"{key}={value}" for key, value in self.wildcards.items() if (key, value) != ("replicate", "0")]
        return " ".join([self.stage, *shown])

    @classmethod
    def read(cls, receipt: Path) -> Order:
        return cls(**json.loads(receipt.with_name("order.json").read_bytes()))

    def write(self, receipt: Path) -> None:
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.with_name("order.json").write_text(json.dumps(dataclasses.asdict(self)), encoding="utf-8")

    def each_input(self, function: Callable[[str], Any]) -> dict[str, Any]:
        return {
            name: [function(path) for path in paths] if isinstance(paths, list) else function(paths)
            for name, paths in self.inputs.items()
        }

    def outline(self) -> dict[str, Any]:
        """The definition, less the inputs' content, which is known only once they are made."""
        settings = dict(self.settings)
        for name in self.sources:
            settings[name] = _content(Path(settings[name]))
        unused = tuple(f"snow_rl.{name}" for name in self._unused_code())
        code = {"stage": fingerprint.code_digest(f"snow_rl.stages.{self.stage}", unused)}
        if settings.get("simulation"):
            scales = Simulation(**settings["simulation"]).scales
            settings["simulation"] = settings["simulation"] | {"rewards": scales}
            code |= {f"term {term}": fingerprint.function_digest(*terms.source(term), unused) for term in scales}
        libraries = fingerprint.versions(self._libraries())
        return {"stage": self.stage, "settings": settings, "code": code, "libraries": libraries}

    def input_contents(self, receipt_at: Callable[[str], store.Receipt]) -> dict[str, Any]:
        if self.stage in CITES_ITS_INPUTS:
            return self.each_input(lambda path: json_digest(receipt_at(path)))
        return self.each_input(lambda path: receipt_at(path).content)

    def _unused_code(self) -> list[str]:
        unused = [*PLUMBING, *UNUSED_CODE.get(self.stage, OTHER_FORMATS)]
        if "task" in self.settings:
            unused.append(OTHER_TASK[self.settings["task"]])
        if self.settings.get("backend") != "warp":
            unused.append("physics.warp")
        return unused

    def _libraries(self) -> list[str]:
        libraries = list(LIBRARIES.get(self.stage, fingerprint.NUMERICAL_LIBRARIES))
        if self.settings.get("task") == "halfcheetah":
            libraries.append("gymnasium")
        if self.settings.get("backend") == "warp":
            libraries.append("warp-lang")
        return libraries


def _content(source: Path) -> str:
    """Blind to where the files are."""
    if source.is_file():
        return json_digest([file_digests(file) for file in files_of(source)])
    files = {name: digest for name, digest in file_digests(source).items() if name not in store.BOOKKEEPING}
    return json_digest([files, file_digests(source.parent / "config.json")])  # where old Brax kept its config
