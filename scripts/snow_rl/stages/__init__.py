"""One module a rule, each with `run(context)`. What a stage imports is what its cache key covers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

JOB_RECORD = "job.json"
FLOAT_FORMAT = "%.5g"


@dataclass(frozen=True)
class Context:
    name: str
    definition: dict[str, Any]
    inputs: dict[str, Path]
    output: Path  # a folder for the stage to create
    scratch: Path  # survives a failed or killed job
    backend: str
    imported_baseline: Path | None

    @property
    def settings(self) -> dict[str, Any]:
        return self.definition["settings"]

    def write_tables(self, **tables: Any) -> None:
        """Each pandas table as <name>.csv in the output."""
        self.output.mkdir(exist_ok=True)
        for name, table in tables.items():
            table.to_csv(self.output / f"{name}.csv", index=False, float_format=FLOAT_FORMAT)
