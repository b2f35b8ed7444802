"""Gather every job's rows into the experiment's tables."""

from collections import defaultdict

import pandas as pd

from snow_rl.evaluation.statistics import binned, summarise
from snow_rl.stages import Context

FILES = {"episodes": "episodes.csv", "stock": "stock.csv", "curve": "metrics.csv"}
RETURN_POINTS = 20


def run(context: Context) -> None:
    parts = defaultdict(list)
    for name in context.settings["order"]:
        (kind, *labels), folder = name.split("/"), context.inputs[name]
        if kind == "validation":
            context.write_tables(**{path.stem: pd.read_csv(path) for path in folder.glob("*.csv")})
            continue
        rows = pd.read_csv(folder / FILES[kind])
        if labels[0] == "halfcheetah":
            returns = binned(rows, RETURN_POINTS).assign(seed=labels[1])
            parts["halfcheetah"].append(returns[["seed", "steps", "return"]].dropna())
        rows = binned(rows) if kind == "curve" else rows
        for index, (column, label) in enumerate(zip(("policy", "seed", "terrain"), labels, strict=False)):
            rows.insert(index, column, label)
        parts["curves" if kind == "curve" else kind].append(rows)
    tables = {name: pd.concat(rows, ignore_index=True) for name, rows in parts.items()}
    if "episodes" in tables:
        tables["summary"] = summarise(tables["episodes"])
    context.write_tables(**tables)
