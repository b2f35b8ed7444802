"""Figures, the main table and the report, from made-up tables of a whole study."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from snow_rl.figures import draw_all
from snow_rl.sensing.layout import ARMS


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder, runs = tmp_path_factory.mktemp("study"), [("baseline", 0), *((arm, s) for arm in ARMS for s in range(3))]
    rows = [(*run, terrain, episode) for run in runs for terrain in ("NA", "my_snow") for episode in range(4)]
    episodes = pd.DataFrame(rows, columns=["policy", "seed", "terrain", "episode"])
    episodes = episodes.assign(progress=0.5 + 0.1 * episodes["seed"], upright=episodes["episode"] % 2)
    episodes.to_csv(folder / "episodes.csv", index=False)
    (folder / "provenance.json").write_text(json.dumps({"<b>job": {"settings": "<script>alert(1)</script>"}}))
    draw_all(folder, folder / "out")
    return folder / "out"


def test_the_table_says_the_same_in_every_format(drawn):
    table = pd.read_csv(drawn / "table.csv", keep_default_na=False).set_index(["policy", "terrain"])
    np.testing.assert_allclose(table.loc[("no_map", "NA"), ["progress", "upright"]].astype(float), [0.6, 0.5])
    cells = ["50 / 50"] + ["60 / 50"] * len(ARMS)
    for name in ("table.md", "table.tex", "report.html"):
        assert re.findall(r"\b\d\d / \d\d\b", (drawn / name).read_text()) == cells * 2
    assert r"no\_map" in (latex := (drawn / "table.tex").read_text()) and r"my\_snow" in latex and r"\%" in latex


def test_the_report_holds_its_figures_and_keeps_text_as_text(drawn):
    page = (drawn / "report.html").read_text()
    assert re.findall(r'<figure id="(\w+)"', page) == ["terrains", "ablations"]
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    assert "<script>" not in page and "&lt;script&gt;" in page and "<b>job" not in page
    assert "over episodes (baseline) and over seeds (full, blind)" in page
