"""One module a rule, each with `run(context)`. What a stage imports is what its digest covers.

A stage that writes a checkpoint returns the digest of its numbers. Later jobs follow that, not the files.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

JOB_RECORD = "job.json"
FLOAT_FORMAT = "%.5g"


@dataclass(frozen=True)
class Context:
    name: str
    definition: dict[str, Any]  # all that decides the result
    settings: dict[str, Any]  # the rule's params
    inputs: dict[str, Any]  # the rule's inputs: a folder each, or a list of them
    output: Path  # a folder for the stage to create
    scratch: Path  # survives a failed or killed job
    backend: str
    # part(settings, write) is a folder that `write` has filled, in this job or in one with the same code and inputs.
    part: Callable[[dict[str, Any], Callable[[Path], object]], Path]

    def write_tables(self, **tables: Any) -> None:
        write_tables(self.output, **tables)


def write_tables(folder: Path, **tables: Any) -> None:
    """Each pandas table as <name>.csv."""
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, float_format=FLOAT_FORMAT)
