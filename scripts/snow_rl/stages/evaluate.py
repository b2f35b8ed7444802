"""Score one policy. One job covers every terrain, because starting up takes longer than a terrain does."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
from tqdm import tqdm

from snow_rl.checkpoint import storage
from snow_rl.config.course import Course
from snow_rl.config.terrain import Terrain
from snow_rl.evaluation.benchmark import RULES, Benchmark
from snow_rl.evaluation.courses import Trial
from snow_rl.sensing.layout import BLOCKS
from snow_rl.stages import Context, write_tables

BLANKINGS: dict[str, tuple[str, ...]] = {"none": ()} | {block: (block,) for block in BLOCKS} | {"all": BLOCKS}
BLANKING_COLUMNS = ["terrain", "progress", "upright", "speed", "episode"]


def run(context: Context) -> None:
    settings = context.settings
    count, seed = settings["episodes"], settings["seed"]
    rules = RULES.model_copy(update={"timestep": settings["timestep"]})
    policy = storage.load(context.inputs["policy"])
    benchmark = Benchmark(policy, context.backend, rules)
    cases = len(settings["terrains"]) + sum(len(terrains) for _, _, terrains in settings["courses"])
    cases += settings["by_depth"] + len(settings["blanking"]) * len(BLANKINGS)
    bar = tqdm(desc=context.name, total=cases, unit="case", mininterval=5)

    def rows(case: Any, simulate: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """Each case is stored by itself, so a job with one more terrain simulates only that one."""
        shared = {key: settings[key] for key in ("episodes", "seed", "timestep")} | {"backend": context.backend}
        folder = context.part(shared | {"case": case}, lambda draft: write_tables(draft, rows=simulate()))
        bar.update()
        return pd.read_csv(folder / "rows.csv")

    def scores(name: str, terrain: dict[str, Any], blanked: tuple[str, ...] = ()) -> pd.DataFrame:
        simulate = functools.partial(benchmark.episodes, Terrain(**terrain), count, seed, blanked)
        table = rows([terrain, blanked], simulate)
        table.insert(0, "terrain", name)
        return table

    def trials(name: str, course: dict[str, Any], terrains: list[Any]) -> Iterator[pd.DataFrame]:
        trial = Trial(policy, Course(**course), context.backend, rules)
        for terrain_name, terrain in terrains:
            table = rows([terrain, course], functools.partial(trial.episodes, Terrain(**terrain), count, seed))
            yield table.assign(course=name, terrain=terrain_name)[["course", "terrain", *table]]

    with bar:
        if settings["courses"]:
            context.write_tables(courses=pd.concat(table for each in settings["courses"] for table in trials(*each)))
        context.write_tables(episodes=pd.concat(scores(name, terrain) for name, terrain in settings["terrains"]))
        if settings["by_depth"]:
            context.write_tables(depths=rows("by_depth", functools.partial(benchmark.by_depth, count, seed)))
        if settings["blanking"]:
            tables = (
                scores(name, terrain, blocks)[BLANKING_COLUMNS].assign(blanked=label)
                for name, terrain in settings["blanking"]
                for label, blocks in BLANKINGS.items()
            )
            context.write_tables(blanking=pd.concat(tables))
