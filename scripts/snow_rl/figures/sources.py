"""Reading a folder of tables, and naming what is wrong with one."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from snow_rl.errors import SnowError
from snow_rl.evaluation.statistics import CHECKS, NAMES, RUN, completed, read_table
from snow_rl.figures import format1
from snow_rl.figures.experiment import BASELINE, G1, Arm, Experiment

MAX_MEGABYTES = 500
EPISODE = ["episode", "progress", "upright"]
# The columns that every row of a table must fill.
FILLED = {
    "episodes": ["policy", "seed", "terrain", *EPISODE],
    "courses": ["policy", "seed", "course", "terrain", "episode", "success", "upright"],
    "depths": ["policy", "seed", "depth", "distance", *EPISODE],
    "blanking": ["policy", "seed", "terrain", "blanked", *EPISODE],
    "agreement": ["simulator", "terrain", *EPISODE],
    "summary": ["policy", "terrain", "episodes"],
    "curves": ["policy", "seed", "steps"],
    "identity": ["output", "baseline", "expanded", "largest_deviation"],
    "pressing": ["snow", "layer", "sinkage", "load", "limit", "loading"],
    "shearing": ["snow", "layer", "load", "drag", "theory"],
    "beliefs": ["terrain", "time", "unsafe"],
    "real_pits": ["policy", "boot_penetration", "slope", "success", "upright"],
}
# And those that it must have, though they may have gaps.
PRESENT = {
    "episodes": ["speed"],
    "courses": ["speed_error", "turn_error", *CHECKS],
    "depths": ["speed", "clearance", "sinkage", "cost_of_transport"],
    "curves": ["return", "episode_length"],
    "pressing": ["bekker"],
    "beliefs": ["hazard", "depth", "depth_std", "true_depth", "bearing", "bearing_std", "true_bearing"],
}
TEXT = {*NAMES, "output", "snow", "layer"}
SHARES = "progress", "upright", "success"
# What each run, or each simulator, is scored on equally often.
CASES = {
    "episodes": ["terrain"],
    "depths": ["depth"],
    "blanking": ["terrain", "blanked"],
    "agreement": ["terrain"],
    "courses": ["course", "terrain"],
}
CUT_SHORT = "it was cut short or edited"


def read_tables(folder: Path) -> dict[str, pd.DataFrame]:
    """Those that are there, by name."""
    if not folder.is_dir():
        raise SnowError(f"{folder} is not a folder; name the one that holds the tables")
    tables = {name: _read(folder / f"{name}.csv") for name in FILLED if (folder / f"{name}.csv").exists()}
    if "episodes" in tables and "summary" in tables:
        _require_summarised(folder / "episodes.csv", tables["episodes"], tables["summary"])
    return tables


def read_provenance(folder: Path) -> dict[str, Any]:
    path = folder / "provenance.json"
    return _read_json(path, dict[str, Any]) if path.exists() else {}


def read_experiment(folder: Path, tables: Mapping[str, pd.DataFrame], jobs: Mapping[str, Any]) -> Experiment:
    if (folder / "experiment.json").exists():
        experiment = _read_json(folder / "experiment.json", Experiment)
    else:
        try:
            records = TypeAdapter(dict[str, format1.Job]).validate_python(jobs)
            experiment = format1.migrate(tables, records, _was_stamped(folder))
        except ValidationError as error:
            raise _unreadable(folder / "provenance.json", error) from None
    if experiment.task != G1:
        experiment.arms = {}
    elif "episodes" in tables:
        _require_arms(folder, experiment, tables)
        for policy in tables["episodes"]["policy"].unique():
            if policy != BASELINE:
                experiment.arms.setdefault(policy, Arm())
    return experiment


def _was_stamped(folder: Path) -> bool | None:
    """Format 1 recorded `smoke` only with the figures, which a run left beside its tables."""
    paths = folder / "job.json", folder.resolve().parent / "figures/job.json"
    if not all(path.is_file() for path in paths):
        return None
    tables, figures = (_read_json(path, format1.Job) for path in paths)
    return figures.settings.smoke if figures.inputs.get("tables") == tables.folder else None


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_MEGABYTES * 10**6:
        raise SnowError(f"{path} is larger than the limit of {MAX_MEGABYTES} MB")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SnowError(f"{path} is not UTF-8 text; save it as that") from None
    if not text.strip():
        raise SnowError(f"{path} is empty")
    return text


def _read_json[Parsed](path: Path, kind: type[Parsed]) -> Parsed:
    try:
        return TypeAdapter(kind).validate_json(_text(path))
    except ValidationError as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: ValidationError) -> SnowError:
    first = error.errors()[0]
    key = ".".join(map(str, first["loc"]))
    if key == "format_version" and first["type"] == "literal_error":
        return SnowError(f"{path} is of format {first['input']!r}, which this version of snow-rl does not read")
    return SnowError(f"{path}: {key}: {first['msg']}" if key else f"{path}: {first['msg']}")


def _read(path: Path) -> pd.DataFrame:
    try:
        saved = read_table(_whole_rows(path))
    except (csv.Error, pd.errors.ParserError) as error:
        raise SnowError(f"{path} is not valid CSV: {str(error).strip()}") from None
    if saved.empty:
        raise SnowError(f"{path} has a header and no rows")
    filled, present = FILLED[path.stem], PRESENT.get(path.stem, [])
    _require_columns(path, saved, filled)
    numbers = [*filled, *present, *RUN, "speed", "distance", "seconds"]
    for column in saved:
        if column not in TEXT and (column in numbers or path.stem == "curves"):
            _require_numbers(path, saved[column])
    rows = completed(saved)
    _require_columns(path, rows, present)
    for column in (*filled, *RUN):
        if rows[column].isna().any():
            raise SnowError(f"{path} has an empty cell in the column {column}")
    if path.stem in CASES:
        _require_balance(path, rows)
    return rows


def _whole_rows(path: Path) -> io.StringIO:
    """The table without its empty rows. A short row is refused, because pandas would fill it with blanks."""
    reader = csv.reader(io.StringIO(_text(path)), skipinitialspace=True)
    rows = (row for row in reader if "".join(row).strip())
    header = next(rows, None)
    if header is None:
        raise SnowError(f"{path} is empty")
    for separator, name in ((";", "semicolons"), ("\t", "tabs")):
        if len(header) == 1 and separator in header[0]:
            raise SnowError(f"{path} is separated by {name}; save it with commas between values, and decimal points")
    kept = io.StringIO()
    writer = csv.writer(kept)
    writer.writerow(header)
    for row in rows:
        if len(row) != len(header):
            raise SnowError(
                f"{path}, line {reader.line_num}: {len(row)} values, where the header has {len(header)}; {CUT_SHORT}"
            )
        writer.writerow(row)
    kept.seek(0)
    return kept


def _require_columns(path: Path, rows: pd.DataFrame, columns: list[str]) -> None:
    if missing := [column for column in columns if column not in rows]:
        raise SnowError(f"{path} lacks these columns: {', '.join(missing)}")


def _require_numbers(path: Path, column: pd.Series) -> None:
    given = column.dropna()
    values = pd.to_numeric(given, errors="coerce").astype(float)
    if column.name in SHARES:
        wrong, expected = given[~values.between(0, 1)], "a share from 0 to 1"
    else:
        wrong, expected = given[np.isnan(values)], "a number"
    if len(wrong):
        raise SnowError(f"{path}: {column.name} holds {str(wrong.iloc[0])!r}, which is not {expected}")


def _require_balance(path: Path, rows: pd.DataFrame) -> None:
    """Every run meets the same episodes, so a table that ends early, though on a whole row, shows here."""
    runs = ["simulator"] if path.stem == "agreement" else ["policy", *RUN]
    cases = CASES[path.stem]
    if rows.duplicated([*runs, *cases, "episode"]).any():
        raise SnowError(f"{path} lists an episode twice; {CUT_SHORT}")
    counts = rows.groupby([*runs, *cases]).size().unstack(cases, fill_value=0)
    # A slow simulator is given fewer episodes.
    expected = counts.max(axis=1) if path.stem == "agreement" else counts.max(axis=None)
    short = counts.lt(expected, axis=0).any(axis=1)
    if short.any():
        raise SnowError(f"{path} lacks episodes of {counts.index.get_level_values(0)[short][0]}; {CUT_SHORT}")


def _require_summarised(path: Path, episodes: pd.DataFrame, summary: pd.DataFrame) -> None:
    found = episodes["policy"].value_counts()
    for policy, count in summary.groupby("policy", sort=False)["episodes"].sum().items():
        if found.get(policy, 0) < count:
            raise SnowError(
                f"{path} has {found.get(policy, 0)} episodes of {policy}, and summary.csv counts {count}; {CUT_SHORT}"
            )


def _require_arms(folder: Path, experiment: Experiment, tables: Mapping[str, pd.DataFrame]) -> None:
    """Each arm was scored, and each of its runs has a curve to its last step."""
    scored = tables["episodes"].drop_duplicates(["policy", *RUN]).set_index(["policy", *RUN]).index
    for name in experiment.arms:
        if name not in scored:
            raise SnowError(f"{folder / 'episodes.csv'} has no episodes of the arm {name}; {CUT_SHORT}")
    if "curves" in tables:
        last_steps = tables["curves"].groupby(["policy", *RUN])["steps"].max()
        for run in scored:
            steps = experiment.arms.get(run[0], Arm()).steps or 0
            if last_steps.get(run, 0) < 0.999 * steps:  # a table keeps five digits
                raise SnowError(f"{folder / 'curves.csv'} ends before {run[0]} has trained {steps} steps; {CUT_SHORT}")
