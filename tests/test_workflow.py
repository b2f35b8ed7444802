"""The smoke experiment from a built wheel, outside the checkout, and then what each kind of change reruns."""

import importlib.metadata
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from collections import Counter

import pandas as pd
import pytest
from brax.training.agents.ppo.checkpoint import load_policy
from builders import brax_agent, save_with_brax
from hatchling.builders.wheel import WheelBuilder
from snow_rl.checkpoint import storage
from snow_rl.checkpoint.model import layers
from snow_rl.evaluation.statistics import read_table
from snow_rl.resources import ROOT

SUMMARIES = {"tables", "figures"}
ON_SNOW = {"verify", "finetune", "export", "evaluate", "validate_sensing"} | SUMMARIES
ON_BASELINE = {"train_baseline", "expand", "evaluate_stock"} | ON_SNOW


class Installation:
    def __init__(self, folder):
        self.folder, self.package, self.work = folder, folder / "site/snow_rl", folder / "my résults"

    def start(self, *arguments, config="configs/smoke.yaml"):
        command = [sys.executable, "-m", "snow_rl", "run", "--configfile", config, "--cores", "2", *arguments]
        environment = os.environ | {"PYTHONPATH": str(self.package.parent), "MUJOCO_GL": "disable"}  # so no video
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.work, env=environment, start_new_session=True, **output)

    def run(self, *arguments, succeeds=True, **options):
        process = self.start(*arguments, **options)
        printed = process.communicate()[0]
        assert (process.returncode == 0) == succeeds, printed
        return printed

    def planned(self, *arguments):
        rules = Counter(re.findall(r"^(?:local)?rule (\w+):", self.run("-n", *arguments), re.MULTILINE))
        return {rule: count for rule, count in rules.items() if rule != "all"}

    def stages(self, *arguments):
        return set(self.planned(*arguments)) - {"publish"}

    def edit(self, name, text):
        with (self.package / name).open("a") as file:
            file.write(f"\n{text}\n")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    installed = Installation(tmp_path_factory.mktemp("finished"))
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(installed.folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed.package.parent)
    installed.work.mkdir()
    installed.run()
    return installed


@pytest.fixture
def moved(finished, tmp_path):
    """The same installation and results, somewhere else."""
    shutil.copytree(finished.folder, tmp_path / "copy")
    return Installation(tmp_path / "copy")


def test_smoke_goes_from_nothing_to_figures(finished):
    results = finished.work / "results/smoke"
    episodes = pd.read_csv(results / "tables/episodes.csv")
    assert list(episodes)[:5] == ["policy", "seed", "terrain", "progress", "upright"]
    assert episodes.groupby("policy").size().to_dict() == {"baseline": 4, "full": 4}
    assert {"terrains.png", "weight_growth.pdf", "diagnostics_full.png"} <= {
        path.name for path in (results / "figures").iterdir()
    }
    assert json.loads((results / "figures/job.json").read_text())["settings"]["smoke"]
    assert (results / "onnx/full/seed0/policy.onnx").is_file() and load_policy(results / "finetuned/full/seed0")
    report, tuned = (
        json.loads((results / "verification/report.json").read_text()),
        storage.load(results / "finetuned/full/seed0"),
    )
    assert "recorded observations" in report["deviations"] and tuned.manifest["parent"] == report["expanded_digest"]
    assert tuned.manifest["backend"] == "native" and layers(tuned.policy)[0]["kernel"][103:].any(axis=1).all()
    again = finished.run()
    assert "Nothing to be done" in again and "No OpenGL" in again
    assert "SMOKE TEST" in (results / "figures/report.html").read_text()


def test_comments_touches_moves_and_lost_records_rerun_nothing(moved):
    moved.edit("ppo/update.py", "# a comment")
    for path in moved.package.rglob("*"):
        path.touch()
    assert moved.planned() == {}
    shutil.rmtree(moved.work / ".snakemake")
    assert moved.planned() == {}


@pytest.mark.parametrize(
    ("module", "reruns"),
    [
        ("figures/style.py", {"figures"}),
        ("snow/soft.py", ON_SNOW | {"validate_mechanics"}),
        ("sensing/layout.py", ON_SNOW | {"expand"}),
        ("ppo/losses.py", ON_BASELINE),
    ],
)
def test_edited_code_reruns_what_imports_it(moved, module, reruns):
    moved.edit(module, "CHANGED = 1")
    assert moved.stages() == reruns


def test_a_library_upgrade_reruns_what_uses_it(moved):
    metadata = moved.package.parent / "optax-99.dist-info/METADATA"
    metadata.parent.mkdir()
    metadata.write_text("Metadata-Version: 2.1\nName: optax\nVersion: 99\n")
    assert importlib.metadata.version("optax") != "99"
    assert moved.stages() == ON_BASELINE | {"validate_mechanics"}


@pytest.mark.parametrize(
    ("setting", "reruns"),
    [
        ("seeds=[0,1]", {"finetune": 1, "export": 1, "evaluate": 1}),
        ("more_seeds={full: [0,1], blind: [1]}", {"finetune": 1, "export": 1, "evaluate": 1}),
        ("arms=[full,blind]", {"finetune": 1, "export": 1, "evaluate": 1}),
        ("evaluation={terrains: [deep,ice]}", {"evaluate": 2}),
    ],
)
def test_an_addition_runs_only_the_new_jobs(moved, setting, reruns):
    planned = moved.planned("--config", setting)
    assert planned.pop("publish") and planned == reruns | dict.fromkeys(SUMMARIES, 1)


def test_an_added_terrain_is_the_only_one_simulated(moved):
    cases = moved.work / "results/_store/progress/evaluate"
    before = {path: path.stat().st_mtime_ns for path in cases.rglob("*.csv")}
    mine = "terrains={NA: {depth: 0.1}}", "evaluation={terrains: [NA,deep]}"
    moved.run("results/smoke/tables", "--config", *mine)
    after = {path: path.stat().st_mtime_ns for path in cases.rglob("*.csv")}
    assert before.items() <= after.items() and len(after) == len(before) + 2
    assert read_table(moved.work / "results/smoke/tables/summary.csv")["terrain"].tolist() == ["NA", "deep"] * 2


def test_a_setting_changed_after_the_records_are_lost_still_reruns(moved):
    shutil.rmtree(moved.work / ".snakemake")
    assert moved.stages("--config", "pretrain={ppo: {learning_rate: 3e-4}}") == ON_BASELINE
    assert moved.stages("--config", "finetune={ppo: {steps: 1e4}}") == ON_SNOW - {"verify"}
    assert moved.stages("results/smoke/baseline", "--config", "pretrain={seed: 1}") == {"train_baseline"}
    assert moved.planned() == {}


def test_going_back_to_an_earlier_setting_restores_its_results(moved):
    figure = moved.work / "results/smoke/figures/terrains.png"
    stamped = figure.read_bytes()
    moved.run("--config", "smoke=false")
    assert figure.read_bytes() != stamped
    shutil.rmtree(moved.work / ".snakemake")
    assert moved.planned() == {"publish": 1}
    moved.run()
    assert figure.read_bytes() == stamped


def test_experiments_share_jobs_and_any_checkpoint_is_a_target(moved):
    assert moved.stages("--config", "experiment=second") == set()
    unlisted = "results/smoke/finetuned/no_map/seed7", "results/smoke/finetuned/quarter/seed8"
    assert moved.planned(*unlisted) == {"finetune": 2, "publish": 2}
    assert moved.stages("results/smoke/mechanics", "--config", "pretrain={seed: 1}") == {"figures"}


def test_an_imported_baseline_is_keyed_by_content_and_a_failure_keeps_the_old_one(moved):
    target, shipped = "results/smoke/baseline", moved.package / "bundled/results/reference/baseline"
    moved.run(target, "--config", "baseline=reference")
    shutil.copytree(shipped, moved.work / "my pölicy; $(x)")
    assert moved.planned(target, "--config", "baseline=my pölicy; $(x)") == {}

    save_with_brax(moved.work / "other", *brax_agent()[1:])
    message = moved.run("--config", "baseline=other", succeeds=False)
    assert "103 actor and 216 critic" in message and "5 actor and 8 critic" in message
    assert (
        storage.load(moved.work / target).manifest["weights_digest"] == storage.load(shipped).manifest["weights_digest"]
    )


def test_an_actor_without_a_critic_gets_one_and_a_blind_arm_stays_blind(moved):
    assert (
        subprocess.run([sys.executable, "-m", "snow_rl", "export", "reference", moved.work / "a.onnx"]).returncode == 0
    )
    moved.run("results/smoke/finetuned/blind/seed0", "--config", "baseline=a.onnx")
    tuned = storage.load(moved.work / "results/smoke/finetuned/blind/seed0")
    assert (
        not layers(tuned.policy)[0]["kernel"][103:].any() and layers(tuned.value)[0]["kernel"][216:].any(axis=1).all()
    )


@pytest.mark.parametrize(
    "damage", ["kernel[:] = kernel[::-1]", "kernel[:103] = 0.1", "kernel[155] = 1e-9", "kernel[155] = float('nan')"]
)
def test_fine_tuning_never_starts_after_a_faulty_expansion(moved, damage):
    fault = f"""
def run(context):
    expanded = expand_checkpoint(storage.load(context.inputs["baseline"]))
    kernel = expanded.policy["params"]["MLP_0"]["hidden_0"]["kernel"]
    {damage}
    storage.save(expanded, context.output)"""
    moved.edit("stages/expand.py", fault)
    printed = moved.run("results/smoke/finetuned/full/seed0", "--keep-going", succeeds=False)
    assert "Error in rule verify" in printed and "rule finetune" not in printed and "Traceback" not in printed


def test_a_misspelt_key_stops_before_any_job(moved):
    printed = moved.run("--config", "seed=1", succeeds=False)
    assert "did you mean 'seeds'" in printed and "rule " not in printed and "Traceback" not in printed


def test_a_killed_workflow_continues_with_the_same_command(moved):
    arguments = "results/smoke/trained/seed0", "--config", "task=halfcheetah", "pretrain={ppo: {steps: 3e5}}"
    shutil.rmtree(moved.work / "results/_store/progress")
    workflow = moved.start(*arguments)
    while not any(path.stat().st_size > 5000 for path in moved.work.glob("results/_store/progress/**/events.*")):
        assert workflow.poll() is None
        time.sleep(0.1)
    assert "another workflow" in moved.run(*arguments, succeeds=False)
    workflow.kill()
    os.killpg(workflow.pid, signal.SIGTERM)
    assert "stopped and saved" in workflow.communicate()[0]
    assert "continuing from step" in moved.run(*arguments)
    assert not list(moved.work.glob("results/_store/progress/**/state.npz"))


def test_a_dry_run_imports_no_jax(moved):
    (moved.package.parent / "jax.py").write_text("raise SystemExit('imported')")
    assert moved.stages("--config", "seeds=[5]")


def test_halfcheetah_runs_through_the_same_workflow(moved):
    moved.run(
        "--config", "seeds=[1]", "pretrain={ppo: {steps: 8192, environments: 4}}", config="configs/halfcheetah.yaml"
    )
    table = pd.read_csv(moved.work / "results/halfcheetah/tables/halfcheetah.csv")
    assert list(table) == ["seed", "steps", "return"] and table["seed"].eq(1).all() and len(table)
    assert (moved.work / "results/halfcheetah/figures/diagnostics_halfcheetah.png").is_file()
