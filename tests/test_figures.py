"""Figures, the main table and the report, from made-up tables and from a thinned study of format 1."""

import html
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from snow_rl import cli, figures
from snow_rl.errors import SnowError
from snow_rl.evaluation.statistics import CHECKS, compare_courses, read_table, summarise
from snow_rl.figures import draw_all, limits, sources, style
from snow_rl.figures.experiment import Experiment
from snow_rl.figures.findings import findings
from snow_rl.files import file_digests

FORMAT_1 = Path(__file__).parent / "format1"  # `tables`, and `figures` as version 0.1 drew them
EVERY_BLOCK = ["estimator", "map", "reserve"]
LONG = "touch_only.learning_rate-0.0003.entropy_coefficient-0.006." * 4

# Matplotlib only warns when labels leave no room for the axes.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def arm(**facts):
    return {"start": "baseline", "blank": [], "steps": 1000, "recipe": {}} | facts


def experiment_of(arms, smoke=False):
    terrains = {"my_snow": {"depth": 0.25, "ice_share": 0.3, "crust": [0, 0], "layers": "<i>"}}
    return {"format_version": 2, "task": "g1", "smoke": smoke, "arms": arms, "terrains": terrains}


def episodes_of(progress, terrains=("NA", "my_snow"), count=4):
    """From each policy's progress by seed."""
    rows = [
        (policy, seed, 0, terrain, mean, 1 - episode % 2, mean, episode)
        for policy, means in progress.items()
        for seed, mean in enumerate(means)
        for terrain in terrains
        for episode in range(count)
    ]
    columns = ["policy", "seed", "replicate", "terrain", "progress", "upright", "speed", "episode"]
    return pd.DataFrame(rows, columns=columns)


def write_study(folder, arms, smoke=False, curves=False, **options):
    folder.mkdir()
    episodes = episodes_of({"baseline": [0.5]} | {name: [0.5, 0.6, 0.7] for name in arms}, **options)
    episodes.to_csv(folder / "episodes.csv", index=False)
    (folder / "experiment.json").write_text(json.dumps(experiment_of(arms, smoke)))
    if curves:
        runs = episodes[["policy", "seed", "replicate"]].drop_duplicates().query("policy != 'baseline'")
        points = pd.DataFrame({"steps": [500, 1000], "return": [1, 2], "episode_length": 9, "weight_rms/map": 0.1})
        runs.merge(points, how="cross").to_csv(folder / "curves.csv", index=False)
    return folder


def read(folder):
    tables = sources.read_tables(folder)
    return sources.read_experiment(folder, tables, sources.read_provenance(folder)), tables


def shown(output):
    return re.findall(r'<figure id="([^"]+)"', (output / "report.html").read_text(encoding="utf-8"))


@pytest.fixture
def quick(monkeypatch):
    """Only the sensors' figure, for tests of what is done with the files."""
    monkeypatch.setattr(figures, "DRAWINGS", [(figures.scores.sensor_benefit, ["episodes"])])


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path / "tables", {"one": arm()})


@pytest.fixture
def format_1(tmp_path):
    return shutil.copytree(FORMAT_1 / "tables", tmp_path / "tables")


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    arms = {"1": arm(), "1.10": arm(blank=EVERY_BLOCK), "1.1": arm(start="random"), "NA": arm(blank=["map"])}
    arms |= {"_a|$^$": arm(recipe={"finetune": {"ppo": {"clip": 0.3}}}), LONG: arm(start="<b>site")}
    folder = write_study(tmp_path_factory.mktemp("study") / "tables", arms, curves=True)
    (folder / "provenance.json").write_text(json.dumps({"<b>job": {"settings": "<script>alert(1)</script>"}}))
    draw_all(folder, folder / "out")
    return folder / "out", list(arms)


def test_the_table_says_the_same_in_every_format(drawn):
    output, arms = drawn
    table = read_table(output / "table.csv").set_index(["policy", "terrain"])
    assert list(table.index.unique("policy")) == ["baseline", *arms]
    columns = ["progress", "speed", "commanded_speed", "upright"]
    np.testing.assert_allclose(table.loc[("1.10", "NA"), columns].astype(float), [0.6, 0.6, 0.8, 0.5])
    cells = ["50 / 50 (0.50)"] * 2 + ["60 / 50 (0.60)"] * 2 * len(arms)
    for name in ("table.md", "table.tex", "report.html"):
        text = (output / name).read_text(encoding="utf-8")
        assert re.findall(r"\d\d / \d\d \(.*?\)", text) == cells and "told 0.8" in text
    assert r"my\_snow" in (latex := (output / "table.tex").read_text()) and r"\$" in latex and r"\%" in latex
    assert r"| \_a\|\$^\$ " in (output / "table.md").read_text()


def test_success_on_a_course_is_the_headline(study, monkeypatch):
    monkeypatch.setattr(figures, "DRAWINGS", figures.DRAWINGS[:2])
    rows = episodes_of({"baseline": [0], "one": [0, 0, 0]}).drop(columns=["progress", "speed"])
    rows = rows.assign(success=rows.eval("policy == 'one' and episode == 0 and terrain == 'NA'").astype(int))
    rows = rows.assign(course="1.10", speed_error=0.1, turn_error=0.2, **dict.fromkeys(CHECKS, rows["episode"] / 8))
    rows.to_csv(study / "courses.csv", index=False)
    course = {"legs": [{"command": [0.5, 0, -0.2], "seconds": 4}]}
    (study / "experiment.json").write_text(json.dumps(experiment_of({"one": arm()}) | {"courses": {"1.10": course}}))
    draw_all(study, study / "out")
    page = (study / "out/report.html").read_text(encoding="utf-8")
    assert shown(study / "out") == ["course_1.10", "terrains"]
    assert "<li>On the course 1.10, one succeeds in 12.5% of episodes and stays upright in 50.0%" in page
    assert re.findall(r"\d+ / \d+", page)[:4] == ["0 / 50", "25 / 50", "0 / 50", "0 / 50"]
    assert "4 s at (0.5, 0, -0.2)" in page and "<td>0.125 (0.25)</td>" in page
    assert "25 / 50" in (study / "out/success.md").read_text()
    differences = compare_courses(rows, "one").set_index(["terrain", "score"])
    assert differences["difference"].tolist() == [0.25, 0, 0, 0]

    rows[:-1].to_csv(study / "courses.csv", index=False)
    with pytest.raises(SnowError, match="lacks episodes of one"):
        draw_all(study, study / "out")


def test_every_arm_keeps_a_file_of_its_own(drawn):
    output, arms = drawn
    pages = [name for name in shown(output) if name.startswith("diagnostics_")]
    assert pages[:4] == ["diagnostics_1", "diagnostics_1.10", "diagnostics_1.1", "diagnostics_NA"]
    assert len(pages) == len(arms) == len(list(output.glob("diagnostics_*.pdf")))
    alike = ["arm", "Arm", "a/b", "a_b", "a b", LONG + "1", LONG + "2"]
    assert len({name.lower() for name in style.file_names("diagnostics", alike).values()}) == len(alike)


def test_the_report_opens_with_findings_defines_its_terms_and_keeps_text_as_text(drawn):
    page = (drawn[0] / "report.html").read_text(encoding="utf-8")
    assert re.findall("<h2>(.*?)</h2>", page)[:5] == ["Findings", "Scores", "Policies", "Terrains", "Terms"]
    assert shown(drawn[0])[:6] == ["terrains", "overall", "sensor_benefit", "ablations", "weight_growth", "warm_start"]
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    assert "&lt;script&gt;" in page and not re.search("<script>|<b>job|<b>site|<i>", page)
    meanings = {html.unescape(name): text for name, text in re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", page)}
    assert "from random weights for 1,000 steps" in meanings["1.1"] and "reads no snow sensor" in meanings["1.10"]
    assert "finetune.ppo.clip = 0.3" in meanings["_a|$^$"]
    assert meanings["my_snow"].startswith("250 mm of snow, 30% of the area bare ice, layers =")


def test_arms_are_compared_by_what_they_are_and_not_by_name():
    fast = {"finetune": {"ppo": {"learning_rate": 1e-3}}}
    arms = {
        "blind": arm(),
        "full": arm(blank=EVERY_BLOCK, recipe={"blank": EVERY_BLOCK}),
        "blind.fast": arm(recipe=fast),
        "full.fast": arm(blank=EVERY_BLOCK, recipe=fast),
        "scratch": arm(steps=250),
        "quarter": arm(start="random"),
    }
    experiment = Experiment(**experiment_of(arms))
    assert experiment.sensor_pairs() == [("blind", "full"), ("blind.fast", "full.fast")]
    assert experiment.warm_and_cold() == ["blind", "blind.fast", "scratch", "quarter"]
    assert experiment.ablations() == [name for name in arms if name != "scratch"]


@pytest.mark.parametrize(("arms", "terrains"), [(0, 1), (1, 1), (30, 2), (1, 250)])
def test_any_number_of_arms_and_terrains_stand_in_one_table_and_one_figure(tmp_path, monkeypatch, arms, terrains):
    names = [f"full.learning_rate-{index}" for index in range(arms)]
    folder = write_study(tmp_path / "t", dict.fromkeys(names, arm()), terrains=list(map(str, range(terrains))), count=1)
    saved, save = {}, style.save
    monkeypatch.setattr(style, "save", lambda figure, *where: saved.update({where[1]: figure}) or save(figure, *where))
    draw_all(folder, tmp_path / "out")
    assert len(re.findall(r"\d+ / \d+", (tmp_path / "out/table.md").read_text())) == (arms + 1) * terrains
    texts = {text.get_text() for text in saved["terrains"].findobj(lambda artist: hasattr(artist, "get_text"))}
    assert texts >= {"baseline", *names}


def found_in(progress, **options):
    arms = {name: arm() for name in progress if name != "baseline"}
    episodes = episodes_of(progress, ["ice"], count=200)
    return " ".join(findings(Experiment(**experiment_of(arms, **options)), {"episodes": episodes}))


def test_findings_claim_no_more_than_the_intervals_support():
    ours = [0.79, 0.8, 0.81]
    others = {"poor": [0.19, 0.2, 0.21], "close": [0.65, 0.69, 0.73], "erratic": [0.1, 0.4, 0.7], "short": [0.1, 0.1]}
    text = found_in({"baseline": [0.1], "ours": ours} | others)
    assert "ours makes 80.0% progress at 0.80 m/s" in text and "6 comparisons" in text
    assert "excludes zero in 2, where chance alone could give about 0.3. It still does in 1 " in text
    assert re.search(r"ours is 60 points above poor in progress \(5\d.\d to 6\d.\d\). That survives", text)
    assert re.search(r"ours is 11 points above close in progress \(.{,15}\). Among so many, that may be chance", text)
    assert "No interval tells ours from erratic." in text
    assert "No difference is claimed between ours and baseline or short." in text and "rushing" not in text
    assert "poor is 60 points below ours" in found_in({"poor": others["poor"], "ours": ours})


def test_one_seed_or_a_smoke_run_finds_no_difference_and_rushing_is_named():
    text = found_in({"ours": [1.0], "other": [0.1]})
    assert "No difference is claimed between ours and other" in text and "above" not in text
    assert "ours makes 1.00 m/s on ice" in text
    assert found_in({"ours": [1.0] * 3, "other": [0.1] * 3}, smoke=True).startswith("None.")


@pytest.mark.parametrize("seeds", [1, 3])
def test_with_one_seed_a_figure_says_so_and_gives_no_interval_between_arms(seeds):
    experiment = Experiment(**experiment_of({"one": arm(), "other": arm(blank=EVERY_BLOCK)}))
    episodes = episodes_of({"baseline": [0.1], "one": [0.9] * seeds, "other": [0.5] * seeds})
    for draw in (figures.scores.by_terrain, figures.scores.overall, figures.scores.sensor_benefit):
        ((_, figure, _),) = draw(experiment, episodes)
        assert ("may be luck" in figure.get_supxlabel()) == (seeds == 1)
    intervals = [line for line in figure.axes[0].collections[0].get_segments() if len(line)]
    assert len(intervals) == (0 if seeds == 1 else 2)


def test_format_1_tells_its_arms_through_its_curves_and_provenance():
    experiment, _ = read(FORMAT_1 / "tables")
    assert {name: (arm.start, arm.blank, arm.steps) for name, arm in experiment.arms.items()} == {
        "full": ("baseline", [], 4_000_000),
        "blind": ("baseline", EVERY_BLOCK, 4_000_000),
        "no_map": ("baseline", ["map"], 4_000_000),
        "no_reserve": ("baseline", ["reserve"], 4_000_000),
        "scratch": ("random", [], 4_000_000),
        "quarter": ("baseline", [], 1_000_000),
    }
    assert experiment.terrains["ice"]["ice_share"] == 0.3 and not experiment.smoke


def test_format_1_gives_all_its_figures(format_1, tmp_path):
    episodes = read_table(format_1 / "episodes.csv")
    one_run = episodes.query("policy == 'baseline'").drop(columns=["policy", "seed"])
    simulators = [one_run.assign(simulator="native"), one_run.query("episode == 0").assign(simulator="mjx")]
    pd.concat(simulators).to_csv(format_1 / "agreement.csv", index=False)
    draw_all(format_1, tmp_path / "out")
    expected = "terrains overall sensor_benefit depth ablations blanking identity weight_growth warm_start gait"
    expected += " mechanics effort agreement beliefs learning_curves"
    pages = [f"diagnostics_{name}" for name in episodes["policy"].unique()[1:]]
    assert shown(tmp_path / "out") == expected.split() + pages
    assert "2 on native, 1 on mjx" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    speed = read_table(tmp_path / "out/table.csv").loc[0, "speed"]
    assert speed == pytest.approx((6.3979 + 6.3543) / 16, abs=1e-4)


def test_the_command_keeps_the_smoke_stamp(tmp_path, quick):
    arms = {"one": arm(), "other": arm(blank=EVERY_BLOCK)}
    for name in ("smoke", "real"):
        tables = write_study(tmp_path / name, arms, smoke=name == "smoke")
        assert cli.main(["figures", str(tables), str(tables / "out")]) == 0
        for file in ("report.html", "table.md", "table.tex", "table.csv"):
            text = (tables / "out" / file).read_text(encoding="utf-8")
            assert ("SMOKE TEST" in text or ",smoke\n" in text) == (name == "smoke")
    stamped, plain = (tmp_path / name / "out/sensor_benefit.png" for name in ("smoke", "real"))
    assert stamped.read_bytes() != plain.read_bytes()


@pytest.mark.parametrize(("drawn_from", "stamped"), [("these", True), ("others", False)])
def test_format_1_is_stamped_if_its_own_figures_were(format_1, tmp_path, drawn_from, stamped):
    (format_1 / "job.json").write_text(json.dumps({"folder": "these"}))
    (tmp_path / "figures").mkdir()
    record = {"inputs": {"tables": drawn_from}, "settings": {"smoke": True}}
    (tmp_path / "figures/job.json").write_text(json.dumps(record))
    assert read(format_1)[0].smoke == stamped


def test_format_1_is_stamped_if_it_trained_on_the_smoke_budget(format_1):
    provenance = format_1 / "provenance.json"
    provenance.write_text(re.sub(r'"steps": \d+', '"steps": 4096', provenance.read_text()))
    assert read(format_1)[0].smoke


def test_a_second_drawing_removes_its_old_figures_and_only_those(study, tmp_path, quick):
    output = tmp_path / "snow [v2]"
    draw_all(write_study(tmp_path / "old", {"one": arm(), "other": arm(blank=EVERY_BLOCK)}), output)
    users = {"NOTES.txt": b"notes", "mine.png": b"mine", "sensor_benefit.pdf": b"edited"}
    for name, content in users.items():
        (output / name).write_bytes(content)
    for _ in range(2):
        draw_all(study, output)
    draw_all(study, tmp_path / "fresh")
    assert {name: (output / name).read_bytes() for name in users} == users
    assert {name: digest for name, digest in file_digests(output).items() if name not in users} == file_digests(
        tmp_path / "fresh"
    )


@pytest.mark.parametrize("name", ["report.html", "table.tex"])
@pytest.mark.parametrize("drawn_before", [False, True])
def test_a_strangers_file_or_an_edited_one_is_never_replaced(study, tmp_path, quick, name, drawn_before):
    output = tmp_path / "out"
    output.mkdir()
    if drawn_before:
        draw_all(study, output)
    (output / name).write_text("<!doctype html><title>Mine</title>")
    before = file_digests(output)
    with pytest.raises(SnowError, match=f"{name} was not drawn by snow-rl, or was edited since"):
        draw_all(study, output)
    assert file_digests(output) == before


def test_a_folder_that_version_0_1_drew_is_recognised_file_by_file(study, tmp_path, quick):
    output, edited = (shutil.copytree(FORMAT_1 / "figures", tmp_path / name) for name in ("out", "edited"))
    (output / "mine.png").write_bytes((output / "terrains.png").read_bytes())
    draw_all(study, output)
    assert not list(output.glob("terrains.*")) and (output / "mine.png").exists()
    with (edited / "table.tex").open("a") as table:
        table.write("\\caption{Mine}\n")
    with pytest.raises(SnowError, match=r"table\.tex was not drawn"):
        draw_all(study, edited)


def test_a_failure_at_any_move_leaves_the_folder_as_it_was(study, tmp_path, quick, monkeypatch):
    output, rename = tmp_path / "out", Path.rename
    draw_all(study, output, smoke=True)
    before, names = file_digests(output), list(output.iterdir())

    def fail_at(move):
        moves = iter(range(99))

        def failing(source, destination):
            if next(moves) == move:
                raise OSError("No space left on device")
            return rename(source, destination)

        monkeypatch.setattr(Path, "rename", failing)

    for move in range(2 * len(names)):
        fail_at(move)
        assert cli.main(["figures", str(study), str(output)]) == 1
        assert file_digests(output) == before and len(list(output.iterdir())) == len(names)
    fail_at(1)
    assert cli.main(["figures", str(study), str(tmp_path / "new/out")]) == 1
    assert not (tmp_path / "new").exists()


def without_lines(count):
    return lambda text: "".join(text.splitlines(keepends=True)[:-count])


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("episodes.csv", lambda text: "", "is empty"),
        ("episodes.csv", lambda text: text.splitlines()[0], "a header and no rows"),
        ("episodes.csv", lambda text: text.replace(",", ";").replace(".", ","), "separated by semicolons"),
        ("curves.csv", lambda text: text.replace(",", "\t"), "separated by tabs"),
        ("episodes.csv", lambda text: text[:-30], r"line 77: \d+ values, where the header has 14; it was cut short"),
        ("episodes.csv", lambda text: text[:-2], "an empty cell in the column episode"),
        ("episodes.csv", without_lines(1), "lacks episodes of quarter"),
        ("episodes.csv", without_lines(4), "has 8 episodes of quarter, and summary.csv counts 12"),
        ("episodes.csv", lambda text: text + text.splitlines()[-1], "lists an episode twice"),
        ("curves.csv", without_lines(1), "ends before quarter has trained 1000000 steps"),
        ("depths.csv", lambda text: text.replace("upright", "up"), "lacks these columns: upright"),
        ("episodes.csv", lambda text: text.replace("seconds", "time"), "lacks these columns: speed"),
        ("episodes.csv", lambda text: text.replace("0.99967", "99.967"), "'99.967', which is not a share"),
        ("episodes.csv", lambda text: text.replace("6.3979", '"6,3979"'), "'6,3979', which is not a number"),
        ("provenance.json", lambda text: text[:100], "Invalid JSON"),
        ("provenance.json", lambda text: "[" * 100_000, "recursion limit"),
        ("experiment.json", lambda text: '{"format_version": 3}', "is of format 3"),
        ("experiment.json", lambda text: '{"format_version": 2}', "task: Field required"),
    ],
)
def test_a_damaged_table_names_its_cause(format_1, tmp_path, name, damage, cause):
    summarise(read_table(format_1 / "episodes.csv")).to_csv(format_1 / "summary.csv", index=False)
    path = format_1 / name
    path.write_text(damage(path.read_text() if path.exists() else ""))
    with pytest.raises(SnowError, match=f"{name}.*{cause}"):
        draw_all(format_1, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_tables_as_a_spreadsheet_saves_them_read_the_same(format_1):
    clean = sources.read_tables(format_1)
    for path in format_1.glob("*.csv"):
        lines = path.read_text().replace("True", "TRUE").replace("False", "FALSE").splitlines()
        empty_row = "," * lines[0].count(",")
        path.write_bytes("\r\n".join([*lines, "", empty_row]).encode("utf-8-sig"))
    for name, table in sources.read_tables(format_1).items():
        pd.testing.assert_frame_equal(table, clean[name])
    path.write_text("\n".join(lines), encoding="utf-16")
    with pytest.raises(SnowError, match="not UTF-8"):
        sources.read_tables(format_1)


def test_the_map_of_real_pits_counts_each_walk_in_its_own_cell():
    walks = pd.DataFrame({"boot_penetration": [0, 0.1, 0.11, 1.5], "slope": [0, 0, 10, 45], "upright": [1, 0, 1, 0]})
    ((_, figure, _),) = limits.real_pits(None, walks.assign(policy="one"))
    cells = {text.get_position(): text.get_text() for text in figure.axes[0].texts if text.get_text() != "0 / 0"}
    assert cells == {(0, 0): "1 / 2", (1, 1): "1 / 1", (4, 3): "0 / 1"}
