"""Gather every job's rows into the experiment's tables."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from snow_rl.evaluation.statistics import binned, read_table
from snow_rl.evaluation.tables import write_folder
from snow_rl.stages import JOB_RECORD, Context

RETURN_POINTS = 20
NOT_PROVENANCE = ("files", "parts")


def run(context: Context) -> None:
    experiment, parts, provenance = context.settings["experiment"], defaultdict(list), {}
    for kind, labels, folder in _jobs(context):
        record = json.loads((folder / JOB_RECORD).read_bytes())
        provenance[_title(kind, labels)] = {key: fact for key, fact in record.items() if key not in NOT_PROVENANCE}
        for file in sorted(name for name in record["files"] if name.endswith(".csv")):
            table, rows = file.removesuffix(".csv"), read_table(folder / file)
            if kind == "agreement":
                table = kind
            if kind == "training":
                if experiment["task"] == "halfcheetah":
                    returns = binned(rows, RETURN_POINTS).assign(seed=labels["seed"])
                    parts["halfcheetah"].append(returns[["seed", "steps", "return"]].dropna())
                table, rows = "curves", binned(rows)
            for column, (label, value) in enumerate(labels.items()):
                rows.insert(column, label, value)
            parts[table].append(rows)
    tables = {name: pd.concat(rows, ignore_index=True) for name, rows in parts.items()}
    write_folder(context.output, tables, experiment, provenance)


def _jobs(context: Context) -> Iterator[tuple[str, dict[str, Any], Path]]:
    """Each input's kind, the labels that its rows get, and its folder."""
    settings = context.settings
    runs = [{"policy": policy, "seed": seed, "replicate": replicate} for policy, replicate, seed in settings["runs"]]
    labels = {
        "training": runs,
        "evaluation": runs,
        "stock": runs,  # the baselines come first
        "agreement": [{"simulator": name} for name in settings["simulators"]],
    }
    for kind, folders in context.inputs.items():
        for index, folder in enumerate(folders):
            yield kind, labels[kind][index] if kind in labels else {}, folder


def _title(kind: str, labels: dict[str, Any]) -> str:
    """Such as training/full/0, or training/full/0/replicate2."""
    names = [str(value) for label, value in labels.items() if label != "replicate"]
    if labels.get("replicate"):
        names.append(f"replicate{labels['replicate']}")
    return "/".join([kind, *names])
