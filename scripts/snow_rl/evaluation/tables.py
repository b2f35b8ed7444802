"""A folder of an experiment's tables: its rows, what is derived from them, and what describes them."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from snow_rl.config.comparison import Comparison
from snow_rl.evaluation import statistics
from snow_rl.files import write_json
from snow_rl.stages import write_tables

FORMAT_VERSION = 2
DERIVED = "course_summary", "course_comparisons", "primary", "summary", "comparisons"


def write_folder(
    folder: Path, rows: dict[str, pd.DataFrame], experiment: dict[str, Any], provenance: dict[str, Any]
) -> None:
    first_arm, derived = next(iter(experiment["arms"]), ""), {}
    if (courses := rows.get("courses")) is not None:
        derived["course_summary"] = statistics.course_summary(courses)
        derived["course_comparisons"] = statistics.compare_courses(courses, first_arm)
        if planned := {name: Comparison(**each) for name, each in experiment.get("primary", {}).items()}:
            derived["primary"] = statistics.primary_comparisons(courses, first_arm, planned)
    if (episodes := rows.get("episodes")) is not None:
        derived |= {"summary": statistics.summarise(episodes), "comparisons": statistics.compare(episodes, first_arm)}
    write_tables(folder, **rows, **derived)
    write_json(folder / "provenance.json", provenance)
    described = json.dumps({"format_version": FORMAT_VERSION} | experiment, indent=1)  # unsorted: order matters
    (folder / "experiment.json").write_text(f"{described}\n", encoding="utf-8")
