"""Nothing deletes a file that snow-rl did not write, or the only copy of trained weights."""

import json
import shutil
from pathlib import Path

import pytest
from snow_rl import fingerprint
from snow_rl.files import file_digests
from snow_rl.workflow import cache, publish, slurm, store

SHOWN = Path("results/mine/finetuned/full/seed0")


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def train_and_publish(weights):
    draft, folder = Path(f"draft-{weights}"), store.STORE / "finetune" / weights
    write(draft, {f"d/{weights}": weights, "manifest.json": f"lists {weights}"})
    store.Receipt.of(store.commit(draft, {"name": weights, "folder": str(folder)}, weights)).write(Path("receipt.json"))
    shutil.rmtree(draft)
    publish.copy("receipt.json", str(SHOWN))
    return folder


def publish_as_the_first_release_did():
    folder = store.STORE / "finetune/full/0/0123456789abcdef"
    record = json.dumps({"stage": "finetune", "folder": str(folder)})
    write(folder, {"d/old": "old", "manifest.json": "lists old", "job.json": record, ".snakemake_timestamp": ""})
    shutil.copytree(folder, SHOWN)
    return folder


def everything():
    return {path.read_text() for path in store.RESULTS.rglob("*") if path.is_file()}


REPLACEMENTS = {"replaced": lambda: train_and_publish("new"), "withdrawn": lambda: publish.withdraw(str(SHOWN))}
EARLIER = {"ours": lambda: train_and_publish("old"), "released": publish_as_the_first_release_did}


@pytest.mark.parametrize("replace", REPLACEMENTS)
@pytest.mark.parametrize("earlier", EARLIER)
def test_a_copy_gives_way_and_notes_stay(earlier, replace):
    EARLIER[earlier]()
    write(SHOWN, {"NOTES.txt": "mine"})
    REPLACEMENTS[replace]()
    assert {"NOTES.txt"} <= set(file_digests(SHOWN)) <= {"NOTES.txt", "d/new", "manifest.json", *store.BOOKKEEPING}
    assert not store.SET_ASIDE.exists()


@pytest.mark.parametrize("replace", REPLACEMENTS)
@pytest.mark.parametrize("earlier", EARLIER)
@pytest.mark.parametrize("record", ["whole", "empty"])
def test_the_only_copy_of_weights_is_set_aside_and_never_pruned(earlier, replace, record, capsys):
    shutil.rmtree(EARLIER[earlier]())
    if record == "empty":
        write(SHOWN, {"job.json": ""})
    REPLACEMENTS[replace]()
    cache.prune()
    (kept,) = store.SET_ASIDE.glob("mine/finetuned/full/*")
    assert (kept / "d/old").read_text() == "old" and (kept / "manifest.json").read_text() == "lists old"
    assert str(kept) in capsys.readouterr().err


def test_a_file_that_the_user_edited_or_that_is_in_the_way_is_set_aside():
    train_and_publish("old")
    write(SHOWN, {"manifest.json": "edited", "d/new": "in the way"})
    train_and_publish("new")
    assert {"edited", "in the way"} <= everything() and not store.damage(SHOWN)


def test_pruning_leaves_a_released_store_and_a_job_that_is_running():
    released = publish_as_the_first_release_did()
    running, unused, shown = map(train_and_publish, ("running", "unused", "shown"))
    with store.lock(running):
        assert "1 stored job" in cache.prune()
    assert (released / "d/old").is_file() and not store.damage(running) and not store.damage(shown)
    assert not unused.exists()


def test_an_interrupted_runs_state_goes_only_with_its_experiment():
    scratch, folder = store.PROGRESS / "finetune/full/0/0/abc", store.STORE / "finetune/abc"
    record = json.dumps({"name": "finetune", "folder": str(folder)})
    write(scratch, {"state.npz": "half trained", "NOTES.txt": "mine", store.PROGRESS_RECORD: record})
    cache.claims.add("mine", folder)
    cache.prune()
    assert "half trained" in everything() and "finetune (unfinished)" in cache.listing()
    shutil.rmtree("results/mine")
    cache.prune()
    assert list(file_digests(scratch)) == ["NOTES.txt"]


TERMS = """
import helpers
from math import pi
LIMIT = 1
TABLE = {}
TABLE["a"] = 2
def _inner(): return LIMIT * pi
def calm(step): return _inner() + TABLE["a"] + helpers.SCALE
def other(step): return 3
"""


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("LIMIT = 1", "LIMIT = 2", True),
        ('TABLE["a"] = 2', 'TABLE["a"] = 3', True),
        ("import pi", "import e as pi", True),
        ("SCALE = 1", "SCALE = 2", True),
        ("return 3", "return 4", False),
        ("import pi", "import e, pi  # a comment", False),
    ],
)
def test_a_terms_digest_covers_what_it_uses_and_no_more(tmp_path, monkeypatch, old, new, counts):
    digests = []
    for folder, replacement in ((tmp_path / "before", old), (tmp_path / "after", new)):
        files = {"terms.py": TERMS, "helpers.py": "SCALE = 1"}
        write(folder, {name: text.replace(old, replacement) for name, text in files.items()})
        monkeypatch.chdir(folder)
        digests.append(fingerprint.function_digest(folder / "terms.py", "calm"))
    assert (digests[0] != digests[1]) == counts


def test_only_this_folders_preempted_jobs_are_requeued(tmp_path, monkeypatch):
    queue = f"7|rule_finetune_wildcards_full|{tmp_path}\n8|rule_finetune|/elsewhere\n9|(null)|{tmp_path}\n"
    tools = {"squeue": f"#!/bin/sh\nprintf '{queue}'", "scontrol": '#!/bin/sh\necho "$@" >> asked'}
    write(tmp_path, tools)
    for tool in tools:
        (tmp_path / tool).chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    slurm.requeue(slurm.preempted())
    assert Path("asked").read_text() == "requeue 7\n"
