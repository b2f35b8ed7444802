"""A user's snow pit and probed depths, and the command that describes them."""

import json

import jax
import numpy as np
import pytest
from builders import command, refusal
from PIL import Image
from snow_rl.config.load import load_config
from snow_rl.config.terrain import Terrain
from snow_rl.errors import SnowError
from snow_rl.resources import ROOT
from snow_rl.site.depths import read_depths
from snow_rl.site.pit import read_pit
from snow_rl.snow.terrain import Ground

PIT = (ROOT / "examples" / "site" / "pit.caaml.xml").read_text()
DEPTHS = [[0.1, 0.25, 0.3], [0.4, 0.5, 0.0]]


def written(tmp_path, content, name="pit.xml"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    "content",
    [
        PIT,
        PIT.encode("utf-8-sig"),
        PIT.replace("UTF-8", "UTF-16").encode("utf-16"),
        "\r\n" + PIT.replace("\n", "\r\n"),
        PIT.replace("v6.0.3", "v6.0.6"),
        PIT.replace(
            "<stratProfile>", '<surfCond><penetrationFoot uom="cm">99</penetrationFoot></surfCond><stratProfile>'
        ),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "newer", "penetration"],
)
def test_a_pit_reads_the_same_however_it_was_saved(tmp_path, content):
    pit = read_pit(written(tmp_path, content))
    found = [(layer.thickness, round(layer.hardness, 2), layer.grain) for layer in pit.layers]
    assert found == [(0.12, 1, "PP"), (0.1, 2.33, "DF"), (0.38, 4, "RG"), (0.2, 3, "FC")] and pit.slope == 6


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PIT[:400], "not valid XML"),
        ("<gpx/>", "not a CAAML 6 snow profile"),
        (PIT.replace('<hardness uom="">P</hardness>', ""), "neither hardness nor density from 22 to 60 cm"),
        (PIT.replace(">4F+<", ">5F<"), "not a hand hardness"),
    ],
    ids=["cut", "other", "gap", "typo"],
)
def test_a_pit_that_cannot_be_used_says_what_it_lacks(tmp_path, content, cause):
    with pytest.raises(SnowError, match=cause):
        read_pit(written(tmp_path, content))


def test_a_terrain_holds_its_files_content_and_not_its_name(tmp_path):
    def settings(content, name):
        config = load_config(overrides={"terrains": {"mine": {"pit": str(written(tmp_path, content, name))}}})
        return config.all_terrains["mine"].model_dump()

    assert settings(PIT, "a.xml") == settings(PIT, "b.xml") != settings(PIT.replace(">4F+<", ">4F<"), "a.xml")


@pytest.mark.parametrize(
    "content",
    [
        "0.1,0.25,0.3\n0.4,0.5,0\n",
        "0,1;0,25;0,3\r\n0,4;0,5;0\r\n;;\r\n".encode("utf-8-sig"),
        "0.1\t0.25\t0.3\r\n0.4\t0.5\t0\r\n".encode("utf-16"),
        'Côte,A,B,C\nnord,"0,1",0.25,0.3\nsud,0.4,0.5,0'.encode("cp1252"),
        ",0,0.5,1\n0,0.1,0.25,0.3\n0.5,0.4,0.5,0",
    ],
)
def test_depths_read_the_same_however_the_sheet_was_saved(tmp_path, content):
    assert read_depths(written(tmp_path, content, "depths.csv")) == DEPTHS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("0.1,0.2\n0.3,", "row 2, column 2"),
        ("35,40\n30,20", "depth_unit"),
        (",0.2,0.3\n0.4,0.5,0.1\n0.2,0.3,0.4", "first cell holds no depth"),
        ("n,0.1,0.2\ns,0.1,0.2\nTotal,0.2,0.4", "totals"),
        ("x,y,depth\n0,0,1\n0,1,1", "lists points"),
    ],
)
def test_faulty_depths_are_named(tmp_path, content, cause):
    with pytest.raises(SnowError, match=cause):
        read_depths(written(tmp_path, content, "depths.csv"))


def test_the_ground_has_the_probed_depths_with_north_downhill():
    ground = Ground.of(Terrain(depth_grid=[[0.1, 0.1], [0.5, 0.5]], cell=1))
    depths = jax.jit(Ground.column)(ground, np.float32([[5, 0], [-5, 0], [0, 5], [0, -5]])).depth
    assert depths[:2] == pytest.approx([0.1, 0.5]) and depths[2] == pytest.approx(depths[3])


def test_terrain_describes_each_in_order_and_draws_them(tmp_path, capsys):
    pit, picture = written(tmp_path, PIT), tmp_path / "out.png"
    assert command("terrain powder flat", pit, "--json", "--plot", picture) == 0
    powder, flat, mine = map(json.loads, capsys.readouterr().out.splitlines())
    assert powder["boot_penetration"] == pytest.approx(
        (80 * 9.81 / 0.03 / (4370 / 0.06 + 196720)) ** (1 / 1.6), abs=1e-3
    )
    assert flat["boot_penetration"] == 0 and 0.1 < mine["boot_penetration"] < 0.4 and len(mine["layers"]) == 4
    assert Image.open(picture).width > 300
    assert "already exists" in refusal(capsys, "terrain flat --plot", picture)


def test_every_real_pit_is_described_or_says_what_it_lacks(outside_data, capsys):
    files = sorted((outside_data / "pits" / "caaml").glob("*.xml"))
    command("terrain --json", *files)
    out, err = capsys.readouterr()
    described = [json.loads(line) for line in out.splitlines()]
    refused = [line for line in err.splitlines() if ".xml" in line]
    assert len(described) + len(refused) == len(files) and len(refused) <= 1 < len(described)
    assert all(0 <= each["boot_penetration"] <= each["depth"] for each in described)
