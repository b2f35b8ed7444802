"""The workflow with its real stages, from a built wheel."""

import json

import pandas as pd
import pytest
from brax.training.agents.ppo.checkpoint import load_policy
from installation import Installation, wait_for
from snow_rl.checkpoint import storage
from snow_rl.checkpoint.model import layers
from snow_rl.ppo.narrowing import is_silent
from snow_rl.sensing import identity
from snow_rl.tasks.coaching import STILL_ARMS


@pytest.fixture
def installed(tmp_path):
    return Installation.build(tmp_path)


def test_smoke_goes_from_nothing_to_figures(installed):
    (installed.work / "my_terms.py").write_text("def toll(step):\n    return 10_000 + 0 * step.action.sum()")
    own = "arm_recipes.full.finetune={sensors: {noise: 2}, simulation: {rewards: {my_terms.py:toll: -1}}}"
    printed, results = installed.run("--config", own, "adapt.simulation.robot=real"), installed.results
    episodes = pd.read_csv(results / "tables/episodes.csv")
    assert list(episodes)[:6] == ["policy", "seed", "replicate", "terrain", "progress", "upright"]
    assert episodes.groupby("policy").size().to_dict() == {"baseline": 4, "full": 4}
    assert set(pd.read_csv(results / "tables/blanking.csv")["policy"]) == {"full"}
    assert {"terrains.png", "weight_growth.pdf"} <= {path.name for path in (results / "figures").iterdir()}
    assert "SMOKE TEST" in (results / "figures/report.html").read_text()
    courses = pd.read_csv(results / "tables/courses.csv")
    assert courses.groupby(["course", "policy"]).size().tolist() == [4, 4] and not courses["success"].any()
    assert 0 < printed.index((results / "figures/success.md").read_text()) < printed.index("Progress / upright")
    assert (results / "figures/table.md").read_text() in printed and printed.endswith("figures/report.html\n")

    report = json.loads((results / "verification/report.json").read_text())
    full = storage.load(results / "finetuned/full/seed0")
    assert (results / "onnx/full/seed0/policy.onnx").is_file() and load_policy(results / "finetuned/full/seed0")
    assert "recorded observations" in report["deviations"] and full.manifest["parent"] == report["expanded_digest"]
    assert full.manifest["backend"] == "native" and layers(full.policy)[0]["kernel"][103:].any(axis=1).all()
    assert identity.has_snow_layout(full) and is_silent(full, STILL_ARMS)
    assert storage.load(results / "baseline").manifest["definition"]["stage"] == "adapt_baseline"
    assert pd.read_csv(results / "finetuned/full/seed0/metrics.csv")["value_target"].mean() < -100  # the toll was paid


def test_sigterm_saves_and_stops_and_the_same_command_continues(installed):
    short = "--config", "seeds=[1]", "pretrain={ppo: {steps: 2e4, environments: 4, epochs: 1}}"
    workflow = installed.spawn(*installed.command(*short, config="configs/halfcheetah.yaml"))
    try:
        wait_for(lambda: workflow.poll() or any(installed.store.glob("progress/train_baseline/**/events.*")))
    finally:
        workflow.terminate()
    assert "stopped and saved" in workflow.communicate()[0] and workflow.returncode
    assert "continuing from step" in installed.run(*short, config="configs/halfcheetah.yaml")
    assert not list(installed.store.glob("progress/**/state.npz"))
    table = pd.read_csv(installed.work / "results/halfcheetah/tables/halfcheetah.csv")
    assert list(table) == ["seed", "steps", "return"] and table["seed"].eq(1).all() and len(table)
    assert (installed.work / "results/halfcheetah/figures/diagnostics_halfcheetah.png").is_file()
