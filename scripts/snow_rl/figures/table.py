"""The main table, as CSV, Markdown and LaTeX."""

from pathlib import Path

import pandas as pd

from snow_rl.evaluation.statistics import estimate
from snow_rl.figures import style

CORNER = "Progress / upright, %"


def write(episodes: pd.DataFrame, output: Path, smoke: bool) -> pd.DataFrame:
    """Returns the cells as text. Only the CSV has room for the intervals."""
    rows = estimate(episodes, ["policy", "terrain"])
    rows.assign(**{"smoke": True} if smoke else {}).to_csv(output / "table.csv", index=False, float_format="%.4f")
    rows["cell"] = [f"{100 * row.progress:.0f} / {100 * row.upright:.0f}" for row in rows.itertuples()]
    cells = rows.pivot(index="terrain", columns="policy", values="cell")
    cells = cells.loc[rows["terrain"].unique(), rows["policy"].unique()]
    cells = cells.rename_axis(index=style.SMOKE if smoke else CORNER, columns=None).reset_index()
    markdown = cells.replace("_", r"\\_", regex=True).to_markdown(index=False, disable_numparse=True)
    (output / "table.md").write_text(markdown + "\n", encoding="utf-8")
    latex = cells.to_latex(index=False, escape=True, column_format="l" + "c" * rows["policy"].nunique())
    (output / "table.tex").write_text(latex, encoding="utf-8")
    return cells
