"""No command loses a file, and nothing appears until it has been read back."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import pytest
from brax.training.agents.ppo import checkpoint as brax_checkpoint
from builders import GraphBuilder, brax_agent, command, refusal, save_with_brax
from snow_rl.checkpoint import brax_format, storage
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.files import file_digests
from snow_rl.resources import ROOT

INSERT = "--insert=state:0:1"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    save_with_brax(folder, *brax_agent()[1:])
    return folder


@pytest.fixture(autouse=True)
def elsewhere(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(run, "run")
    storage.save(storage.load("run"), "ck")


@pytest.mark.parametrize("name", ["snow [v2]", "a*b?", "**", "50% {new} #1", "schnée ❄", "it's; $HOME"])
def test_any_folder_name_works(name):
    wide = Path(name, name)
    assert command("expand ck", wide, INSERT) == command("verify ck", wide) == 0
    assert command("expand ck", wide, INSERT, "--overwrite") == command("export", wide, f"{wide}.onnx") == 0
    assert jax.tree.map(len, brax_checkpoint.load(wide.resolve())[0].mean)["state"] == 6


def test_what_does_not_read_back_never_appears(monkeypatch, capsys):
    write_tree, before = brax_format._write_tree, file_digests(Path())

    def without_data(folder, tree):
        write_tree(folder, tree)
        shutil.rmtree(folder / "d")

    def with_other_numbers(folder, tree):
        write_tree(folder, [tree[0], *jax.tree.map(lambda leaf: leaf + 1, tree[1:])])

    for fault in (without_data, with_other_numbers):
        monkeypatch.setattr(brax_format, "_write_tree", fault)
        for destination in ("wide", "ck"):
            assert "was not written" in refusal(capsys, f"expand run {destination} {INSERT} --overwrite")
    assert file_digests(Path()) == before


def test_overwriting_keeps_the_users_files_and_none_of_the_old_checkpoint():
    old = set(file_digests(Path("ck")))
    theirs = {"NOTES.txt": "mine", "d/why.txt": "mine too", "videos/walk.mp4": "frames"}
    for name, text in theirs.items():
        Path("ck", name).parent.mkdir(exist_ok=True)
        Path("ck", name).write_text(text)
    Path("ck/logs").symlink_to("../run")
    Path("latest").symlink_to("ck")
    for destination in ("ck", "latest"):
        assert command(f"expand run {destination} {INSERT} --overwrite") == 0
    assert {name: Path("ck", name).read_text() for name in theirs} == theirs
    assert Path("ck/logs").is_symlink() and Path("latest").is_symlink()
    listed = set(storage.load("ck").manifest["files"])
    assert set(file_digests(Path("ck"))) == {*listed, *theirs, "manifest.json"} and old - listed - {"manifest.json"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (f"expand ck run {INSERT}", "that snow-rl wrote"),
        (f"expand ck run/000000000007 {INSERT}", "that snow-rl wrote"),
        (f"expand ck ck/ocdbt.process_0 {INSERT}", "that snow-rl wrote"),
        (f"expand ck notes.txt {INSERT}", "that snow-rl wrote"),
        (f"expand ck link {INSERT}", "holds the source"),
        (f"expand link ck {INSERT}", "holds the source"),
        (f"expand ck . {INSERT}", "holds the source"),
        (f"expand ck/ours.onnx ck {INSERT}", "holds the source"),
        (f"expand ck/ours.onnx ck/ours.onnx {INSERT}", "holds the source"),
        (f"expand ck/ours.onnx theirs.onnx {INSERT}", "that snow-rl wrote"),
        ("export ck/ours.onnx ck/ours.onnx", "holds the source"),
        ("export ck/ours.onnx hard.onnx", "holds the source"),
        ("export ck ck/_METADATA", "that snow-rl wrote"),
        ("export ck theirs.onnx", "that snow-rl wrote"),
        ("export ck notes.txt", "that snow-rl wrote"),
        ("export ck run", "that snow-rl wrote"),
    ],
)
def test_overwrite_replaces_no_source_and_nothing_of_anothers(words, cause, capsys):
    shutil.copy("ck/ppo_network_config.json", "run")
    Path("notes.txt").write_text("some notes")
    Path("link").symlink_to("ck")
    assert command("export ck ck/ours.onnx") == 0
    os.link("ck/ours.onnx", "hard.onnx")
    builder = GraphBuilder()
    builder.mlp("policy_in")
    builder.save("theirs.onnx")
    before = file_digests(Path())
    assert cause in refusal(capsys, f"{words} --overwrite")
    assert file_digests(Path()) == before


def test_an_export_beside_its_source_can_be_repeated():
    assert command("export ck ck/policy.onnx") == command("export ck ck/policy.onnx --overwrite") == 0


def test_a_failed_swap_puts_the_old_checkpoint_back(monkeypatch, capsys):
    def fail(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = file_digests(Path())
    for owner, name in ((Path, "replace"), (shutil, "copyfile")):
        monkeypatch.setattr(owner, name, fail)
        assert "cannot write ck: No space left" in refusal(capsys, f"expand run ck {INSERT} --overwrite")
        assert file_digests(Path()) == before


def test_a_write_that_the_system_refuses_gets_one_line():
    """A limit on file size fails inside orbax as a full disk does."""
    limit = "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))"
    code = f"{limit}; runpy.run_module('snow_rl')"
    result = subprocess.run([sys.executable, "-c", code, "expand", "reference", "wide"], capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and "cannot write wide" in line and "File too large" in line
    assert sorted(path.name for path in Path().iterdir()) == ["ck", "run"]


def test_checkpoints_survive_gits_line_endings(baseline):
    """The shipped ones by .gitattributes, and a user's own without it."""

    def git(*words):
        subprocess.run(["git", "-c", "core.autocrlf=true", *words], check=True, capture_output=True)

    shutil.copy(ROOT / ".gitattributes", ".")
    shutil.copytree(ROOT / "results/reference/baseline", "results/reference/baseline")
    shutil.copytree("ck", "mine")
    Path("mine/.gitattributes").write_text("* !text !eol\n")
    git("init")
    git("add", ".")
    git("checkout-index", "--all", "--prefix=clone/")
    assert file_digests(Path("clone/results")) == file_digests(Path("results"))
    assert b"\r\n" in Path("clone/mine/ppo_network_config.json").read_bytes()
    assert weights_digest(storage.load("clone/mine")) == weights_digest(storage.load("ck"))


def test_converted_weights_are_named_as_such(baseline, capsys):
    storage.save(baseline, "big")
    largest = max(Path("big").rglob("d/*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes().replace(b"\n", b"\r\n"))
    assert "core.autocrlf" in refusal(capsys, "inspect big")
