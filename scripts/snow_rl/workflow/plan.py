"""The jobs of an experiment. Each one's folder is named by a digest of all that decides its result."""

import functools
from dataclasses import dataclass
from typing import Any

from snow_rl import fingerprint
from snow_rl.checkpoint.locate import locate
from snow_rl.config.schema import STOCK_TASK, Config
from snow_rl.config.training import Simulation
from snow_rl.config.values import unknown
from snow_rl.errors import SnowError
from snow_rl.files import file_digests, json_digest
from snow_rl.sensing.layout import ARMS

STORE = "results/_store"
DIGEST_LENGTH = 16
BASELINE = "baseline"
FEW_EPISODES = 32  # where each is slow, or yields thousands of samples
SWEPT = BASELINE, "full", "blind"  # the policies that are also scored against depth
STOCK_TIMESTEP = Simulation().timestep
NATIVE: dict[str, Any] = {"backend": "native", "device": "cpu"}
SIMULATORS: dict[str, dict[str, Any]] = {
    "native": NATIVE,
    "half_timestep": NATIVE | {"timestep": STOCK_TIMESTEP / 2},
    "mjx": {"backend": "mjx"},
}

# Code that cannot change a result is left out of the digests.
PLUMBING = tuple(
    f"snow_rl.{name}"
    for name in ("errors", "files", "fingerprint", "hardware", "resources", "config.values", "checkpoint.locate")
)
ONNX, SENSING = "snow_rl.checkpoint.onnx_format", "snow_rl.sensing"
UNUSED_CODE = {"import_baseline": (SENSING,), "export": (), "evaluate_stock": (ONNX, SENSING)}
LIBRARIES = {
    "tables": ("numpy", "pandas", "scipy"),
    "figures": ("jinja2", "matplotlib", "numpy", "pandas", "scipy"),
    "export": ("numpy", "onnx"),
}


@dataclass(frozen=True, eq=False)
class Job:
    stage: str
    arguments: tuple[str, ...]  # of the Plan method that makes it
    settings: dict[str, Any]
    inputs: dict[str, "Job"]

    @functools.cached_property
    def definition(self) -> dict[str, Any]:
        libraries = LIBRARIES.get(self.stage, fingerprint.NUMERICAL_LIBRARIES)
        libraries += ("gymnasium",) * (self.settings.get("task") == "halfcheetah")
        libraries += ("warp-lang",) * (self.settings.get("backend") == "warp")
        unused = PLUMBING + UNUSED_CODE.get(self.stage, (ONNX,))
        unused += ("snow_rl.physics.warp",) * (self.settings.get("backend") != "warp")
        return {
            "stage": self.stage,
            "settings": self.settings,
            "inputs": {name: job.folder for name, job in self.inputs.items()},
            "code": fingerprint.code_digest(f"snow_rl.stages.{self.stage}", unused),
            "libraries": fingerprint.versions(libraries),
        }

    @functools.cached_property
    def folder(self) -> str:
        return "/".join((STORE, self.stage, *self.arguments, json_digest(self.definition)[:DIGEST_LENGTH]))


Recipe = tuple[dict[str, Any], dict[str, Job]]  # settings and inputs


class Plan:
    """One method a stage. Arguments are text, because they are also parts of paths."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.runs = [(arm, str(seed)) for arm, seed in config.runs]
        self._baseline = BASELINE, str(config.pretrain.seed)
        self._showcase = self.runs[0] if self.runs else self._baseline
        self._hardware = {"backend": config.backend, "device": config.device}
        self._jobs: dict[tuple[str, ...], Job] = {}

    def job(self, stage: str, *arguments: str) -> Job:
        if (stage, *arguments) not in self._jobs:
            settings, inputs = getattr(self, f"_{stage}")(*arguments)
            self._jobs[stage, *arguments] = Job(stage, arguments, settings, inputs)
        return self._jobs[stage, *arguments]

    def job_at(self, folder: str) -> Job:
        job = self.job(*folder.removeprefix(f"{STORE}/").split("/")[:-1])
        if job.folder != folder:
            raise SnowError(f"the code, a library or a setting has changed since {folder} was planned; run again")
        return job

    def policy(self, name: str, seed: str = "") -> Job:
        if name != BASELINE:
            return self.job("finetune", name, seed)
        if self.config.baseline:
            return self.job("import_baseline", str(self.config.pretrain.seed))
        return self.job("train_baseline", str(self.config.pretrain.seed))

    def _train_baseline(self, seed: str) -> Recipe:
        pretrain = self.config.pretrain.model_dump(mode="json") | {"seed": int(seed)}
        return self._hardware | {"task": self.config.task, "pretrain": pretrain}, {}

    def _import_baseline(self, seed: str) -> Recipe:
        assert self.config.baseline
        source = locate(self.config.baseline)
        files = {name: digest for name, digest in file_digests(source).items() if name != ".snakemake_timestamp"}
        if source.is_dir() and (source.parent / "config.json").is_file():  # where old Brax kept it
            files["../config.json"] = file_digests(source.parent / "config.json")["."]
        return self._hardware | {"content": json_digest(files), "seed": int(seed)}, {}

    def _expand(self) -> Recipe:
        return {}, {"baseline": self.policy(BASELINE)}

    def _verify(self) -> Recipe:
        return self._hardware, {"baseline": self.policy(BASELINE), "expanded": self.job("expand")}

    def _finetune(self, arm: str, seed: str) -> Recipe:
        if arm not in ARMS:
            raise SnowError(unknown("arm", arm, ARMS))
        settings = self.config.finetune.model_dump(mode="json")
        settings.update(self._hardware, arm=arm, seed=int(seed))
        weights = sorted(self.config.finetune.terrains.items())
        settings["terrains"] = [[self._terrain(name), weight] for name, weight in weights if weight]
        if arm == "quarter":
            ppo = self.config.finetune.ppo
            settings["ppo"].update(steps=-(-ppo.steps // 4), critic_warmup_steps=ppo.warmup_iterations // 4 * ppo.batch)
        if arm == "scratch":
            settings["ppo"]["critic_warmup_steps"] = 0
            return settings | self.config.pretrain.model_dump(mode="json", include={"network", "curriculum"}), {}
        return settings, {"expanded": self.job("expand"), "verification": self.job("verify")}

    def _export(self, arm: str, seed: str) -> Recipe:
        return {}, {"policy": self.policy(arm, seed)}

    def _evaluate(self, policy: str, seed: str, simulator: str = "") -> Recipe:
        evaluation = self.config.evaluation
        settings = self._evaluation() | {"timestep": STOCK_TIMESTEP, "by_depth": policy in SWEPT and not simulator}
        settings |= SIMULATORS.get(simulator, {})
        if simulator == "mjx" and self.config.device != "gpu":
            settings["episodes"] = min(evaluation.episodes, FEW_EPISODES)
        blanking = evaluation.blanking if policy == "full" and not simulator else []
        for key, names in (("terrains", evaluation.terrains), ("blanking", blanking)):
            settings[key] = [[name, self._terrain(name)] for name in names]
        return settings, {"policy": self.policy(policy, seed)}

    def _evaluate_stock(self) -> Recipe:
        return self._evaluation(), {"policy": self.policy(BASELINE)}

    def _validate_mechanics(self) -> Recipe:
        return self._hardware, {}

    def _validate_sensing(self) -> Recipe:
        settings = self._evaluation() | {"episodes": min(self.config.evaluation.episodes, FEW_EPISODES)}
        return settings, {"policy": self.policy(*self._showcase)}

    def _tables(self) -> Recipe:
        """An input's name is its kind, and then the labels that its rows get."""
        config = self.config
        if config.task != "g1":
            inputs = {f"training/{config.task}/{seed}": self.job("train_baseline", str(seed)) for seed in config.seeds}
            return {"order": list(inputs)}, inputs
        inputs = {"/".join((STOCK_TASK, *self._baseline)): self.job("evaluate_stock")}
        for run in (self._baseline, *self.runs):
            inputs["/".join(("training", *run))] = self.policy(*run)
            inputs["/".join(("evaluation", *run))] = self.job("evaluate", *run)
        for simulator in SIMULATORS if config.evaluation.cross_checks else ():
            inputs[f"agreement/{simulator}"] = self.job("evaluate", *self._showcase, simulator)
        inputs |= {stage: self.job(stage) for stage in ("verify", "validate_mechanics", "validate_sensing")}
        return {"order": list(inputs)}, inputs

    def _figures(self, source: str = "tables") -> Recipe:
        return {"smoke": self.config.smoke}, {"tables": self.job(source)}

    def _video(self) -> Recipe:
        video = self.config.video
        meshes = video.meshes and video.meshes.expanduser()
        if meshes and not (meshes / "pelvis.STL").is_file():
            raise SnowError(f"video.meshes: {meshes} has no pelvis.STL; name Menagerie's unitree_g1/assets folder")
        settings = NATIVE | {"seconds": video.seconds, "seed": self.config.evaluation.seed, "smoke": self.config.smoke}
        settings |= {"terrain": self._terrain(video.terrain), "terrain_name": video.terrain}
        settings |= {"meshes": meshes and str(meshes), "mesh_content": meshes and json_digest(file_digests(meshes))}
        return settings, {run[0]: self.policy(*run) for run in (self._baseline, self._showcase)}

    def _terrain(self, name: str) -> dict[str, Any]:
        return self.config.all_terrains[name].model_dump(mode="json")

    def _evaluation(self) -> dict[str, Any]:
        return self._hardware | {"episodes": self.config.evaluation.episodes, "seed": self.config.evaluation.seed}
