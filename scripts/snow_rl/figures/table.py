"""A table of scores, as CSV, Markdown and LaTeX."""

import re
from pathlib import Path

import pandas as pd

from snow_rl.config.terrain import COMMANDED_SPEED
from snow_rl.evaluation.statistics import score_table
from snow_rl.figures import style

CORNER = f"Progress / upright, % (m/s; told {COMMANDED_SPEED})"
WIDEST = 130  # letters, before the policies go down the side


def write(episodes: pd.DataFrame, output: Path, smoke: bool) -> pd.DataFrame:
    """Of the `straight` course."""
    rows = score_table(episodes)
    texts = [f"{100 * row.progress:.0f} / {100 * row.upright:.0f} ({row.speed:z.2f})" for row in rows.itertuples()]
    return write_as("table", rows, rows.assign(text=texts), CORNER, output, smoke)


def write_as(
    name: str, rows: pd.DataFrame, texts: pd.DataFrame, corner: str, output: Path, smoke: bool
) -> pd.DataFrame:
    """Returns the cells: a `text` for each terrain and policy. Only the CSV has room for the intervals in `rows`."""
    stamped = rows.assign(smoke=True) if smoke else rows
    stamped.to_csv(output / f"{name}.csv", index=False, float_format="%.4f")
    cells = _cells(texts, f"{style.SMOKE}. {corner}" if smoke else corner)
    markdown = cells.map(_for_markdown).rename(columns=_for_markdown).to_markdown(index=False, disable_numparse=True)
    (output / f"{name}.md").write_text(markdown + "\n", encoding="utf-8")
    latex = cells.to_latex(index=False, escape=True, column_format="l" + "c" * (len(cells.columns) - 1))
    (output / f"{name}.tex").write_text(latex, encoding="utf-8")
    return cells


def _cells(rows: pd.DataFrame, corner: str) -> pd.DataFrame:
    cells = rows.pivot(index="terrain", columns="policy", values="text")
    cells = cells.loc[rows["terrain"].unique(), rows["policy"].unique()]
    cell_width = max(map(len, rows["text"]))
    policies_across, terrains_across = (
        sum(max(len(name), cell_width) for name in names) for names in (cells.columns, cells.index)
    )
    if policies_across > max(WIDEST, terrains_across):
        cells = cells.T
    return cells.rename_axis(index=corner, columns=None).reset_index()


def _for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~$&]", r"\\\g<0>", text)
