"""What each kind of change reruns, and that finished work is safe. The stages are fakes."""

import importlib.metadata
import json
import shutil

import psutil
import pytest
from installation import Installation, wait_for
from snow_rl.files import file_digests

SUMMARIES = {"tables", "figures"}
AFTER_TUNING = {"export", "evaluate", "validate_sensing"} | SUMMARIES
ON_SNOW = {"verify", "finetune"} | AFTER_TUNING
ON_BASELINE = {"train_baseline", "adapt_baseline", "expand", "evaluate_stock"} | ON_SNOW
ONE_MORE_RUN = {"finetune": 1, "export": 1, "evaluate": 1, "tables": 1, "figures": 1}
TUNED = "finetuned/full/seed0"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    installed = Installation.build(tmp_path_factory.mktemp("finished")).fake_the_stages()
    installed.first_run = installed.ran()
    return installed


@pytest.fixture
def moved(finished, tmp_path):
    """The same installation and results, somewhere else."""
    return finished.copied_to(tmp_path / "copy")


def result_of(installed, artifact):
    return (installed.results / artifact / "result.txt").read_text()


def test_a_run_ends_with_its_table_even_with_nothing_to_do(finished):
    ending = "| the table |\nReport: results/smoke/figures/report.html\n"
    assert set(finished.first_run) == ON_BASELINE | {"validate_mechanics"} and finished.printed.endswith(ending)
    again = finished.run()
    assert "Nothing to be done" in again and "No OpenGL" in again and again.endswith(ending)


# What reruns


def test_comments_touches_moves_and_lost_records_rerun_nothing(moved):
    moved.edit("ppo/update.py", "# a comment")
    for path in [*moved.package.rglob("*"), *moved.store.glob("train_baseline/**/*")]:
        path.touch()
    assert moved.planned() == {}
    shutil.rmtree(moved.work / ".snakemake")
    assert moved.planned() == {}


def test_code_and_settings_that_the_g1_does_not_use_rerun_nothing(moved):
    for module in ("tasks/halfcheetah.py", "ppo/progress.py", "config/arms.py"):
        moved.edit(module, "CHANGED = 1")
    moved.edit("terms/gait.py", "import math\nLIMIT = math.pi\ndef unused(step):\n    return LIMIT")
    unused = "arm_recipes.new={blank: map}", "pretrain.simulation.rewards.unused=0", "terrains.new={depth: 0.1}"
    assert moved.planned("--config", *unused) == {}


@pytest.mark.parametrize(
    ("module", "text", "reruns"),
    [
        ("figures/style.py", "CHANGED = 1", {"figures"}),
        ("snow/soft.py", "CHANGED = 1", ON_SNOW | {"validate_mechanics"}),
        ("sensing/layout.py", "CHANGED = 1", ON_SNOW | {"expand"}),
        ("ppo/losses.py", "CHANGED = 1", ON_BASELINE),
        ("terms/gait.py", "def knee_rhythm(step):\n    return 0", ON_BASELINE),
    ],
)
def test_edited_code_reruns_what_uses_it(moved, module, text, reruns):
    moved.edit(module, text)
    assert moved.stages() == reruns


def test_a_module_behind_a_relative_import_counts(moved):
    moved.edit("figures/style.py", "from .extra import COLOUR")
    moved.edit("figures/extra.py", "COLOUR = 'red'")
    assert moved.ran() == {"figures": 1}
    moved.edit("figures/extra.py", "COLOUR = 'blue'")
    assert moved.stages() == {"figures"}


def test_a_users_reward_file_counts(moved):
    own = "--config", "finetune.simulation.rewards.my_terms.py:calm=-0.1", "--", f"results/smoke/{TUNED}"
    (moved.work / "my_terms.py").write_text("def calm(step):\n    return 1")
    assert moved.ran(*own) == {"finetune": 1} and "Warning" not in moved.printed
    (moved.work / "my_terms.py").write_text("def calm(step):\n    return 2")
    assert moved.stages(*own) == {"finetune"}


def test_a_library_upgrade_reruns_what_uses_it(moved):
    metadata = moved.package.parent / "optax-99.dist-info/METADATA"
    metadata.parent.mkdir()
    metadata.write_text("Metadata-Version: 2.1\nName: optax\nVersion: 99\n")
    assert importlib.metadata.version("optax") != "99"
    assert moved.stages() == ON_BASELINE | {"validate_mechanics"}


@pytest.mark.parametrize(
    ("setting", "reruns"),
    [
        ("seeds=[0,1]", ONE_MORE_RUN),
        ("more_seeds={full: [0,1]}", ONE_MORE_RUN),
        ("arms=[full,blind]", ONE_MORE_RUN),
        ("sweep={finetune.sensors.noise: [1, 2]}", ONE_MORE_RUN),  # the first value is the default
        ("evaluation={terrains: [deep,ice]}", {"evaluate": 2, "tables": 1, "figures": 1}),
        ("evaluation.cross_checks=true", {"evaluate": 3, "tables": 1, "figures": 1}),
    ],
)
def test_an_addition_runs_only_the_new_jobs(moved, setting, reruns):
    planned = moved.planned("--config", setting)
    assert {rule: count for rule, count in planned.items() if rule not in ("publish", "withdraw")} == reruns


def test_a_setting_changed_after_the_records_are_lost_still_reruns(moved):
    shutil.rmtree(moved.work / ".snakemake")
    assert moved.stages("--config", "pretrain={ppo: {learning_rate: 3e-4}}") == ON_BASELINE
    assert moved.stages("--config", "finetune={ppo: {steps: 1e4}}") == ON_SNOW - {"verify"}
    assert moved.planned() == {}


def test_going_back_to_an_earlier_setting_costs_a_copy(moved):
    stamped = result_of(moved, "figures")
    moved.run("--config", "smoke=false")
    assert result_of(moved, "figures") != stamped
    shutil.rmtree(moved.work / ".snakemake")
    assert moved.ran() == {} and result_of(moved, "figures") == stamped


def test_experiments_share_jobs_and_any_checkpoint_is_a_target(moved):
    assert moved.stages("--config", "experiment=second") == set()
    unlisted = "results/smoke/finetuned/no_map/seed7", "results/smoke/finetuned/scratch/seed8"
    assert moved.planned(*unlisted) == {"finetune": 2, "publish": 2}
    assert moved.stages("results/smoke/mechanics", "--config", "pretrain={seed: 1}") == {"figures"}


def test_replicates_have_baselines_and_random_numbers_of_their_own(moved):
    ran = moved.ran("--config", "replicates=2")
    assert ran == dict.fromkeys(ON_BASELINE - {"validate_sensing"}, 1) | {"evaluate": 2}
    for artifact in ("baseline", TUNED):
        first, second = moved.record(artifact), moved.record(f"replicate1/{artifact}")
        assert first["settings"]["seed"] != second["settings"]["seed"]
    assert moved.record(f"replicate1/{TUNED}")["inputs"]["start"] == moved.record("replicate1/expanded")["content"]


def test_an_adapted_baseline_goes_on_from_the_stored_one(moved):
    first, adapt = moved.record("pretrained"), ("--config", "adapt.ppo={epochs: 7}")
    assert moved.ran("results/smoke/baseline", *adapt) == {"adapt_baseline": 1}
    second = moved.record("baseline")
    assert second["inputs"]["start"] == first["content"] and second["settings"]["simulation"]["robot"] == "real"
    assert (second["settings"]["ppo"]["epochs"], second["settings"]["ppo"]["steps"]) == (7, 4096)
    assert moved.ran("results/smoke/baseline", "--config", "adapt=false") == {}
    assert moved.record("baseline")["content"] == first["content"]


def test_an_imported_checkpoint_counts_by_its_content(moved):
    target, shipped = "results/smoke/baseline", moved.package / "bundled/results/reference/baseline"
    assert moved.ran(target, "--config", "baseline=reference") == {"import_baseline": 1}
    shutil.copytree(shipped, moved.work / "it's my pölicy; $(x) #1")
    assert moved.planned(target, "--config", "baseline=it's my pölicy; $(x) #1") == {}
    (moved.work / "it's my pölicy; $(x) #1/ppo_network_config.json").write_text("{}")
    assert moved.stages(target, "--config", "baseline=it's my pölicy; $(x) #1") == {"import_baseline"}


def test_arms_that_start_from_one_checkpoint_share_its_import(moved):
    site = "arms=site", "arm_recipes.site.start=reference-snow", "sweep={blank: [[], map]}"
    planned = moved.planned("--config", *site)
    assert [planned[rule] for rule in ("import_start", "expand", "verify", "finetune")] == [1, 1, 1, 2]


def test_a_dry_run_imports_no_jax(moved):
    (moved.package.parent / "jax.py").write_text("raise SystemExit('imported')")
    assert moved.stages("--config", "seeds=[5]")


# Finished work is safe


def test_results_follow_their_inputs_content(moved):
    assert set(moved.ran("--forcerun", "finetune")) == {"finetune"} | SUMMARIES  # the same weights, in other files
    scores = result_of(moved, "tables")
    (moved.work / "luck-finetune").write_text("another machine")
    assert set(moved.ran(f"results/smoke/{TUNED}", "--forcerun", "finetune")) == {"finetune"}
    assert set(moved.ran()) == AFTER_TUNING and result_of(moved, "tables") != scores


def test_a_forced_job_is_run_and_its_failure_loses_nothing(moved):
    assert moved.ran("--forcerun", "evaluate") == {"evaluate": 2}
    (moved.work / "fail-evaluate").touch()
    assert "Report:" not in moved.run("--forcerun", "evaluate", succeeds=False)
    assert moved.planned() == {}


def test_whole_work_is_not_redone_when_a_job_before_it_is(moved):
    shutil.rmtree(moved.store / "expand")
    assert moved.planned() == {}
    shutil.rmtree(moved.results / "expanded")
    assert moved.ran() == {"expand": 1}


def test_a_deleted_store_costs_no_training(moved):
    shutil.rmtree(moved.store)
    assert set(moved.ran()) == {"evaluate", "evaluate_stock", "validate_mechanics", "validate_sensing"}


def test_damaged_files_are_named_and_restored(moved):
    whole = {artifact: file_digests(moved.results / artifact) for artifact in ("baseline", "tables", "figures")}
    (moved.results / "baseline/job.json").write_text("")
    (moved.results / "tables/result.txt").write_text("cut")
    (moved.results / "figures/table.md").unlink()
    (moved.stored(TUNED) / "result.txt").write_text("")
    first, second = moved.store.glob("evaluate/*")
    (first / "result.txt").unlink()
    (second / "job.json").write_text("")
    assert moved.ran() == {"evaluate": 2}
    assert "result.txt is missing" in moved.printed and "result.txt has changed" in moved.printed
    assert whole == {artifact: file_digests(moved.results / artifact) for artifact in whole}
    assert (moved.stored(TUNED) / "result.txt").read_text() == result_of(moved, TUNED)


def test_a_users_files_outlive_any_rerun(moved):
    notes = [moved.results / artifact / "NOTES.txt" for artifact in ("figures", TUNED)]
    for path in notes:
        path.write_text("mine")
    moved.run("results/smoke/figures", f"results/smoke/{TUNED}", "--force", "--config", "finetune.ppo.steps=9000")
    assert moved.record(TUNED)["settings"]["ppo"]["steps"] == 9000
    assert [path.read_text() for path in notes] == ["mine"] * 2 and not (moved.work / "results/_set_aside").exists()


def test_a_failed_rerun_leaves_the_published_copy_and_trains_nothing_after_it(moved):
    before = file_digests(moved.results / TUNED)
    (moved.work / "fail-verify").touch()
    targets = f"results/smoke/{TUNED}", "results/smoke/finetuned/full/seed1"
    assert "finetune" not in moved.ran(*targets, "--config", "pretrain.seed=1", succeeds=False)
    assert file_digests(moved.results / TUNED) == before and not (moved.work / targets[1]).exists()


@pytest.mark.parametrize("key", ["baseline", "arm_recipes.full.start"])
def test_an_experiments_own_output_is_refused_as_its_input(moved, key):
    shutil.copytree(
        moved.package / "bundled/results/reference/baseline", moved.results / "baseline", dirs_exist_ok=True
    )
    (moved.work / "link").symlink_to(moved.results)
    assert "is an output of this experiment" in moved.run("--config", f"{key}=link/baseline", succeeds=False)


def test_the_folder_shows_one_experiment_and_the_cache_frees_the_rest(moved):
    moved.run("results/second/finetuned/full/seed0", "--config", "experiment=second")
    dropped, scores = moved.stored(TUNED), set(moved.store.glob("evaluate*/*"))
    onnx = moved.stored("onnx/full/seed0")
    shutil.copytree(moved.results / TUNED, moved.results / "finetuned/backup/seed0")
    for folder in (moved.results / "onnx/full/seed0", onnx):
        (folder / "NOTES.txt").write_text("mine")
    moved.run("--config", "arms=no_map")
    assert sorted(path.name for path in moved.results.glob("finetuned/*")) == ["backup", "no_map"]
    assert list(file_digests(moved.results / "onnx/full")) == ["seed0/NOTES.txt"]

    shutil.rmtree(moved.results / "finetuned/backup")
    rows = {line.split("  ")[0]: line.split()[-1] for line in moved.call("snow_rl", "cache").splitlines() if line}
    assert rows["finetune arm=full seed=0"] == "second" and rows["export arm=full seed=0"] == "none"
    assert rows["finetune arm=no_map seed=0"] == "smoke"
    assert "Freed" in moved.call("snow_rl", "cache", "--prune")
    assert dropped.is_dir() and list(file_digests(onnx)) == ["NOTES.txt"]
    assert sum(not folder.exists() for folder in scores) == 2  # an evaluation and its one part
    assert moved.planned("--config", "arms=no_map") == {}


def hold_a_finetune(installed):
    (installed.work / "ran.log").unlink()
    (installed.work / "hold-finetune").touch()
    arguments = "results/smoke/finetuned/full/seed1", "--config", "seeds=1"
    workflow = installed.spawn(*installed.command(*arguments))
    return arguments, workflow, psutil.Process(int(wait_for(installed.started)[0][1]))


def test_a_job_that_outlives_a_killed_workflow_is_kept(moved):
    arguments, workflow, _ = hold_a_finetune(moved)
    try:
        assert "another workflow" in moved.run(*arguments, succeeds=False)
        assert "a workflow is running" in moved.call("snow_rl", "cache", "--prune", succeeds=False)
    finally:
        workflow.kill()
        (moved.work / "hold-finetune").unlink()
    workflow.communicate()  # until the job has ended too
    moved.call("snow_rl", "cache", "--prune")
    assert moved.ran(*arguments, "--rerun-incomplete") == {} and result_of(moved, "finetuned/full/seed1")


def test_a_rerun_waits_for_a_job_that_is_still_going(moved):
    arguments, workflow, _ = hold_a_finetune(moved)
    workflow.kill()
    rerun = moved.spawn(*moved.command(*arguments))
    try:
        assert any("waiting for another process" in line for line in rerun.stdout)
    finally:
        (moved.work / "hold-finetune").unlink()
    assert "already done" in rerun.stdout.read() and rerun.wait() == 0 and len(moved.started()) == 1


# Config as typed


def test_plain_snakemake_takes_every_option_as_typed(moved):
    shutil.rmtree(moved.work / ".snakemake")
    (moved.work / "a.yaml").write_text("pretrain: {seed: 3}")
    (moved.work / "b.yaml").write_text("pretrain: {network: {hidden: [8]}}")
    options = "--configfile a.yaml --configfile b.yaml --config experiment=1.10 --config"
    arguments = [*options.split(), "pretrain={ppo: {epochs: 7}}", "--cores", "1", "results/1.10/pretrained"]
    moved.call("snakemake", "--snakefile", str(moved.package / "bundled/Snakefile"), *arguments)
    settings = json.loads((moved.work / "results/1.10/pretrained/settings.json").read_text())
    assert (settings["seed"], settings["network"]["hidden"], settings["ppo"]["epochs"]) == (3, [8], 7)


def test_config_files_are_found_from_another_working_folder(moved):
    assert moved.planned("results/smoke/pretrained", "--directory", "elsewhere") == {"train_baseline": 1, "publish": 1}


def test_six_hundred_terrains_in_a_utf16_file_after_an_empty_one(moved):
    terrains = {f"site_{index}": {"depth": index / 1000} for index in range(600)}
    config = {"arms": [], "terrains": terrains, "evaluation": {"terrains": list(terrains)}}
    (moved.work / "sites.yaml").write_text(json.dumps(config), encoding="utf-16")
    (moved.work / "empty.yaml").touch()
    moved.run("results/smoke/tables", "--configfile", "empty.yaml", "--configfile", "sites.yaml")
    assert len(moved.record("tables")["settings"]["experiment"]["terrains"]) == 601


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--config", "pretrain={sead: 1}"], "did you mean 'seed'"),
        (["results/smoke/finetuned/blnd/seed0"], "unknown arm 'blnd'; did you mean 'blind'"),
        (["--config", "baseline=~nouser/x"], "not known here"),
        (["--config", "video.meshes=~nouser/x"], "not known here"),
    ],
)
def test_a_mistake_stops_before_any_job(moved, arguments, cause):
    printed = moved.run(*arguments, succeeds=False)
    assert cause in printed.splitlines()[-1] and "rule " not in printed


# Clusters


def test_a_gpu_preset_asks_for_its_gpus_on_one_node(moved):
    printed = moved.run("-n", "results/playground/baseline", config="configs/playground.yaml")
    assert "gpu=1, nodes=1" in printed


def test_a_clusters_job_runs_as_planned_although_the_config_was_edited_since(moved):
    arguments = "results/smoke/finetuned/no_map/seed0", "--configfile", "mine.yaml"
    (moved.work / "mine.yaml").write_text("finetune: {ppo: {epochs: 7}}")
    (moved.work / "fail-finetune").touch()
    moved.run(*arguments, succeeds=False)
    (moved.work / "fail-finetune").unlink()
    (moved.work / "mine.yaml").write_text("no_such_key: 1")
    (order,) = moved.work.glob(".snakemake/snow_rl/jobs/finetune/no_map/0/0/*/order.json")
    job = f"finetune:arm=no_map,replicate=0,seed=0,digest={order.parent.name}"
    remote = f"--target-jobs {job} --allowed-rules finetune --mode remote --force --no-hooks --nolock --cores 1"
    snakefile = str(moved.package / "bundled/Snakefile")
    moved.call("snakemake", "--snakefile", snakefile, *remote.split(), "--configfile", "mine.yaml")
    folder = moved.work / json.loads(order.with_name("receipt.json").read_text())["folder"]
    assert json.loads((folder / "settings.json").read_text())["ppo"]["epochs"] == 7


def test_a_part_of_a_study_runs_only_its_replicates_and_the_arms_that_reach_them(moved):
    part = "replicates=3", "only_replicates=[2]", "arms=[full, blind]", "arm_recipes.blind.replicates=2"
    planned = moved.planned("--config", *part)
    assert [planned[rule] for rule in ("train_baseline", "verify", "finetune", "evaluate")] == [1, 1, 1, 2]
