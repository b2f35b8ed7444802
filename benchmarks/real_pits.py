"""Walk `joystick` once on each of 200 real pits, at its own slope and at three gentler ones.

    uv run python benchmarks/real_pits.py layers.csv.gz OUT.csv CKPT...

The table is field_validation.py's, with a column slope_deg. The pits are of its last season, which no fit saw.
"""

import functools
import math
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from field_validation import read, stacks_of
from snow_rl.config.course import COURSES
from snow_rl.config.terrain import MAX_LAYERS, STEEPEST, Terrain
from snow_rl.evaluation import courses
from snow_rl.evaluation.benchmark import walks
from snow_rl.evaluation.opening import open_actor
from snow_rl.evaluation.play import episode_keys
from snow_rl.physics import choose_backend
from snow_rl.snow.sounding import sound

COURSE, PITS, GENTLE_SLOPES = COURSES["joystick"], 200, (0, 10, 20)


def terrains_of(path: Path) -> list[Terrain]:
    table = read(path)
    stacks, pits = stacks_of(table), table.groupby("row").first()
    can_simulate = (pits["slope_deg"] <= STEEPEST) & (table.groupby("row").size() <= MAX_LAYERS)
    chosen = pits[can_simulate & (pits["season"] == pits["season"].max())].sample(PITS, random_state=0)
    return [
        Terrain(layers=stacks[row], slope=slope)
        for row, own in chosen["slope_deg"].items()
        for slope in (*GENTLE_SLOPES, own)
    ]


def main(layers: str, output: str, *checkpoints: str) -> None:
    choose_backend("native")
    terrains, tables = terrains_of(Path(layers)), []
    # The pits are not ours to ship, so only the simulated sinkage is kept, and the slope rounded up to 5°.
    ground = pd.DataFrame({"boot_penetration": [each.boot_penetration for each in sound(terrains)]})
    ground["slope"] = [5 * math.ceil(terrain.slope[0] / 5) for terrain in terrains]
    keys, summary = episode_keys(0, len(terrains)), functools.partial(courses.episode_scores, COURSE)
    for policy in checkpoints:
        trial = courses.Trial(open_actor(policy), COURSE)
        scores = walks(trial.task, trial.policy, keys, terrains, trial.task.episode_length, courses.record, summary)
        outcomes = {name: np.asarray(scores[name], int) for name in ("success", "upright")}
        tables.append(ground.assign(policy=policy, **outcomes))
    pd.concat(tables).to_csv(output, index=False, float_format="%.3g")


if __name__ == "__main__":
    main(*sys.argv[1:])
