"""Gather every job's rows into the experiment's tables."""

import json
from collections import defaultdict

import pandas as pd

from snow_rl.evaluation.statistics import binned, compare, read_table, summarise
from snow_rl.files import write_json
from snow_rl.stages import JOB_RECORD, Context

RETURN_POINTS = 20


def run(context: Context) -> None:
    parts, records = defaultdict(list), {}
    for name in context.settings["order"]:
        (kind, *labels), folder = name.split("/"), context.inputs[name]
        records[name] = json.loads((folder / JOB_RECORD).read_bytes())
        for path in sorted(folder.glob("*.csv")):
            table, rows, columns = path.stem, read_table(path), ["policy", "seed"]
            if kind == "agreement":
                table, columns = kind, ["simulator"]
            if kind == "training":
                if labels[0] == "halfcheetah":
                    returns = binned(rows, RETURN_POINTS).assign(seed=labels[1])
                    parts["halfcheetah"].append(returns[["seed", "steps", "return"]].dropna())
                table, rows = "curves", binned(rows)
            for index, label in enumerate(labels):
                rows.insert(index, columns[index], label)
            parts[table].append(rows)
    tables = {name: pd.concat(rows, ignore_index=True) for name, rows in parts.items()}
    if "episodes" in tables:
        tables |= {"summary": summarise(tables["episodes"]), "comparisons": compare(tables["episodes"], "full")}
    context.write_tables(**tables)
    write_json(context.output / "provenance.json", records)
