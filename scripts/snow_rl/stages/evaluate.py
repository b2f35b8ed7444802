"""Score one policy. One job covers every terrain, because compiling takes longer than a terrain does."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from snow_rl.checkpoint import storage
from snow_rl.config.terrain import Terrain
from snow_rl.evaluation.benchmark import RULES, Benchmark
from snow_rl.files import json_digest, staged
from snow_rl.sensing.layout import BLOCKS
from snow_rl.stages import FLOAT_FORMAT, Context

BLANKINGS: dict[str, tuple[str, ...]] = {"none": ()} | {block: (block,) for block in BLOCKS} | {"all": BLOCKS}


def run(context: Context) -> None:
    settings = context.settings
    count, seed = settings["episodes"], settings["seed"]
    rules = RULES.model_copy(update={"timestep": settings["timestep"]})
    benchmark = Benchmark(storage.load(context.inputs["policy"]), context.backend, rules)

    def scores(name: str, terrain: dict[str, Any], blanked: tuple[str, ...] = ()) -> pd.DataFrame:
        table = _kept(context, [terrain, blanked], lambda: benchmark.episodes(Terrain(**terrain), count, seed, blanked))
        table.insert(0, "terrain", name)
        return table

    context.write_tables(episodes=pd.concat(scores(*terrain) for terrain in settings["terrains"]))
    if settings["by_depth"]:
        context.write_tables(depths=_kept(context, "by_depth", lambda: benchmark.by_depth(count, seed)))
    if settings["blanking"]:
        tables = (
            scores(name, terrain, blocks)[["terrain", "progress", "upright", "episode"]].assign(blanked=label)
            for name, terrain in settings["blanking"]
            for label, blocks in BLANKINGS.items()
        )
        context.write_tables(blanking=pd.concat(tables))


def _kept(context: Context, case: object, simulate: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """Each case is stored by its own digest, so a job with one more terrain simulates only that one."""
    shared = [context.settings[key] for key in ("episodes", "seed", "timestep")]
    digest = json_digest(context.definition | {"settings": [case, context.backend, *shared]})
    every_job = next(folder for folder in context.scratch.parents if folder.name == context.definition["stage"])
    path = every_job / "cases" / f"{digest}.csv"
    if not path.exists():
        with staged(path, overwrite=True) as draft:
            simulate().to_csv(draft, index=False, float_format=FLOAT_FORMAT)
    return pd.read_csv(path)
