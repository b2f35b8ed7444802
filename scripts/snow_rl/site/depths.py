"""A table of probed depths, as a spreadsheet saves it."""

import csv
import io
import itertools
import math
from pathlib import Path

import charset_normalizer

from snow_rl.errors import SnowError
from snow_rl.files import read_at_most

MAX_BYTES = 2**24
MAX_CELLS = 250_000
DEEPEST = 5.0  # m
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
DELIMITERS = "\t;,"  # the first that the file has; with either of the others, a comma is a decimal one
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SUMMARIES = {"total", "sum", "mean", "average"}

Rows = list[list[str]]


def read_depths(path: Path, unit: str = "m") -> list[list[float]]:
    """In metres, as the rows and columns lie in the file."""
    text = charset_normalizer.from_bytes(read_at_most(path, MAX_BYTES), cp_isolation=ENCODINGS, threshold=1).best()
    try:
        if text is None or "\0" in str(text):
            raise ValueError("it is not text; save the sheet as CSV")
        rows = _without_labels(_cells(str(text)))
        return [[_depth(cell, unit, row, column) for column, cell in enumerate(each, 1)] for row, each in rows]
    except (ValueError, csv.Error) as error:
        raise SnowError(f"{path}: {error}") from None


def _cells(text: str) -> Rows:
    """A rectangle, without the empty rows and columns around it."""
    lines = [line for line in text.splitlines() if not line.startswith("sep=")]
    delimiter = next((mark for mark in DELIMITERS if mark in text), ",")
    reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=delimiter, skipinitialspace=True)
    rows = [[cell.strip() for cell in row] for row in reader if any(map(str.strip, row))]
    used = {index for row in rows for index, cell in enumerate(row) if cell}
    columns = range(min(used, default=0), max(used, default=0) + 1)
    if len(rows) * len(columns) > MAX_CELLS:
        raise ValueError(f"it has {len(rows)} × {len(columns)} cells; the limit is {MAX_CELLS}")
    return [[row[index] if index < len(row) else "" for index in columns] for row in rows]


def _without_labels(rows: Rows) -> list[tuple[int, list[str]]]:
    """Each row with its number. Labels are text, or lie beside a corner that holds no number."""
    if not rows:
        raise ValueError("it is empty")
    heading, side = rows[0], [row[0] for row in rows]
    if len(heading) == 3 and any("depth" in cell.lower() for cell in heading[1:]):
        raise ValueError("it lists points; lay the depths out as they lie on the ground, one in each cell")
    has_heading, has_side = (all(_number(cell) is None for cell in line[1:]) for line in (heading, side))
    if _number(heading[0]) is None and not (has_heading or has_side):
        if len(steps := _steps(heading[1:]) | _steps(side[1:])) != 1 or 0 in steps:
            raise ValueError("its first cell holds no depth, and the first row and column are not evenly spaced labels")
        has_heading = has_side = True
    elif has_heading and not heading[0]:
        has_side = True
    elif has_side and not heading[0]:
        has_heading = True
    elif heading == [str(index) for index in range(len(heading))] and len(heading) > 2:
        raise ValueError("its first row counts 0, 1, 2, and so may be a heading; remove it, or write depths as 1.0")
    if summaries := SUMMARIES.intersection(cell.lower() for cell in heading + side):
        raise ValueError(f"it has a row or column of {summaries.pop()}s; leave only the probed depths")
    numbered = [(number, row[has_side:]) for number, row in enumerate(rows[has_heading:], 1)]
    if len(numbered) < 2 or len(numbered[0][1]) < 2:
        raise ValueError("it needs at least two rows and two columns of depths")
    return numbered


def _steps(labels: list[str]) -> set[float]:
    """Between neighbours. Probes are as far apart one way as the other, so true labels have only one."""
    numbers = [_number(label) or 0.0 for label in labels]
    return {round(abs(after - before), 4) for before, after in itertools.pairwise(numbers)}


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _depth(cell: str, unit: str, row: int, column: int) -> float:
    place, number = f"row {row}, column {column} of the depths", _number(cell)
    if number is None or math.isnan(number) or number < 0:
        raise ValueError(f"{place} holds {cell!r}, where a depth of 0 or more belongs")
    if number * METRES[unit] > DEEPEST:
        raise ValueError(f"{place} is {cell} {unit}; the limit is {DEEPEST:g} m. For another unit, set depth_unit")
    return round(number * METRES[unit], 4)
