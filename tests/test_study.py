"""A study's design, its primary comparisons, and joining replicates that ran apart."""

import itertools

import numpy as np
import pandas as pd
import pytest
import yaml
from builders import command, refusal
from pydantic_core import to_jsonable_python
from scipy import stats
from snow_rl.config.load import load_config
from snow_rl.errors import SnowError
from snow_rl.evaluation.statistics import CHECKS, primary_comparisons, read_table
from snow_rl.evaluation.tables import write_folder
from snow_rl.figures import sources, warmstart
from snow_rl.figures.findings import findings
from snow_rl.workflow.experiment import description

DESIGN = ["configs/field.yaml", "configs/field_study.yaml"]
EPISODES = 40


@pytest.fixture(scope="module")
def design():
    return load_config(DESIGN)


def successes(config, share):
    """Rows of every run, in which `share(run, terrain)` of the episodes succeed."""
    cases = [(course, terrain) for course, _, terrains in config.trials for terrain, _ in terrains]
    rows = [
        (*run, course, terrain, episode, int(episode < round(EPISODES * share(run, terrain))))
        for run, (course, terrain) in itertools.product([*config.baselines, *config.runs], cases)
        for episode in range(EPISODES)
    ]
    table = pd.DataFrame(rows, columns=["policy", "replicate", "seed", "course", "terrain", "episode", "success"])
    return table.assign(upright=table["success"], **dict.fromkeys(["speed_error", "turn_error", *CHECKS], 0.1))


def helps_on_glacier(run, terrain):
    return 0.3 + 0.05 * run.replicate + 0.5 * (run.policy == "full" and terrain == "glacier")


def write_part(folder, replicates, **overrides):
    config = load_config(DESIGN, {"only_replicates": replicates, **overrides})
    courses, runs = successes(config, helps_on_glacier), [*config.baselines, *config.runs]
    episodes = courses.query("terrain == 'flat'").rename(columns={"success": "progress"}).assign(speed=0.8)
    curves = pd.DataFrame(runs).assign(steps=11e6, episode_length=9, **{"return": 1})
    plate = pd.DataFrame({"snow": ["us"], "layer": "thin", "load": 1, "drag": 1, "theory": 1})
    jobs = {}
    for run in runs:
        title = f"{run.policy}/{run.seed}/replicate{run.replicate}"
        jobs[f"training/{title}"] = {"settings": {"seed": run.replicate, "rate": config.finetune.ppo.learning_rate}}
        jobs[f"evaluation/{title}"] = {"settings": {"seed": config.evaluation.seed}}
    rows = {"courses": courses, "episodes": episodes, "curves": curves, "shearing": plate}
    write_folder(folder, rows, to_jsonable_python(description(config)), jobs)
    return folder


def test_the_field_study_has_five_replicates_of_two_arms_and_three_of_the_others(design):
    counts = pd.DataFrame(design.runs)["policy"].value_counts().to_dict()
    assert counts == {"full": 5, "blind": 5, "no_map": 3, "no_reserve": 3, "scratch": 3, "quarter": 3}
    assert design.arm("full").finetune == design.arm("blind").finetune and len(design.primary) == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("only_replicates: [5]", "there are 5 replicates"),
        ("arm_recipes: {full: {replicates: 2}}", "must run in every replicate"),
        ("primary: {mine: {minus: full, course: joystick, score: success}}", "primary.mine.minus"),
        ("primary: {mine: {minus: blind, course: straight, score: upright}}", "not scored by success"),
        ("primary: {mine: {minus: blind, course: crossing, score: success, terrains: [ice]}}", "not scored on ice"),
    ],
)
def test_a_faulty_design_is_named_before_anything_runs(text, cause):
    with pytest.raises(SnowError, match=cause):
        load_config(DESIGN, yaml.safe_load(text))


def test_primary_comparisons_are_paired_and_corrected_for_their_number(design):
    gains = np.array([0.1, 0.2, 0.3, 0.2, 0.1])

    def share(run, terrain):
        return 0.1 * run.replicate + gains[run.replicate] * (run.policy == "full" and terrain == "ice")

    rows = successes(design, share)
    table = primary_comparisons(rows, "full", design.primary).set_index("comparison")
    np.testing.assert_allclose(table["difference"], [0, gains.mean() / 10, gains.mean()], atol=1e-12)
    assert table["replicates_ahead"].tolist() == [0, 5, 5] and table["replicates"].eq(5).all()
    on_ice = table.loc["upright_on_ice"]
    paired = stats.ttest_1samp(gains, 0).confidence_interval(1 - 0.05 / 3)
    alone = primary_comparisons(rows, "full", {"ice": design.primary["upright_on_ice"]}).iloc[0]
    assert on_ice["low"] < min(paired.low, alone["low"]) and on_ice["high"] > max(paired.high, alone["high"])


def test_merged_parts_give_the_tables_of_one_whole_run(tmp_path):
    parts = [write_part(tmp_path / f"part{index}", each) for index, each in enumerate([[3, 4], [0], [1, 2]])]
    whole = write_part(tmp_path / "whole", [])
    assert read_table(parts[0] / "primary.csv")["low"].isna().all()
    assert command("merge", *parts[:2], tmp_path / "most") == 0
    assert command("merge", tmp_path / "most", parts[2], tmp_path / "all") == 0
    for name in ("primary.csv", "shearing.csv"):
        assert (tmp_path / "all" / name).read_text() == (whole / name).read_text()

    tables = sources.read_tables(tmp_path / "all")
    experiment = sources.read_experiment(tmp_path / "all", tables, {})
    assert list(experiment.arms) == ["full", "blind", "no_map", "no_reserve", "scratch", "quarter"]
    crossing, joystick, _, rest = findings(experiment, tables)[:4]
    assert "+50.0 points" in crossing and "98.3% interval" in crossing and "excludes zero" in crossing
    assert "includes zero" in joystick and "exploratory" in rest

    ((_, figure, _),) = warmstart.against_scratch(experiment, tables["curves"], tables["episodes"])
    ends = [{line.get_xdata()[-1] for line in panel.lines} for panel in figure.subfigs[0].axes]
    assert ends == [{11e6}, {11e6, 30.5e6}]


@pytest.mark.parametrize(
    ("replicate", "overrides", "cause"),
    [
        (4, {}, "replicate 4 is in both"),
        (3, {"evaluation": {"seed": 7}}, "the evaluation of baseline: seed"),
        (3, {"finetune": {"ppo": {"learning_rate": 0.5}}}, "the training of baseline: rate"),
    ],
)
def test_parts_that_overlap_or_differ_are_not_merged(tmp_path, capsys, replicate, overrides, cause):
    first, second = write_part(tmp_path / "a", [4]), write_part(tmp_path / "b", [replicate], **overrides)
    assert cause in refusal(capsys, "merge", first, second, tmp_path / "out") and not (tmp_path / "out").exists()
