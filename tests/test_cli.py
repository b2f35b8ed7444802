import json
import subprocess
import sys
import types

import numpy as np
import onnx
import pytest
from builders import brax_agent, refusal, save_with_brax
from snow_rl import platforms
from snow_rl.checkpoint import storage
from snow_rl.cli import main
from snow_rl.errors import SnowError
from snow_rl.sensing import identity
from snow_rl.warmstart.statistics import read_samples


@pytest.fixture(scope="module")
def small():
    return brax_agent()[1:]


@pytest.fixture(autouse=True)
def elsewhere(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_with_brax(tmp_path / "small", *small)


def test_expand_verify_inspect_and_export(capsys):
    for command in ("expand reference wide", "verify reference wide", "inspect wide", "export wide wide.onnx"):
        assert main(command.split()) == 0
    printed = capsys.readouterr().out
    assert "103 -> 156" in printed and "216 -> 273" in printed and "state:103:53" in printed
    channels = {each.key: each.value for each in onnx.load("wide.onnx").metadata_props}["channels"].split(",")
    assert len(channels) == 156 and channels[103] == "estimator/left/depth"
    assert main(["expand", "reference", "wide"]) == 1
    assert main(["expand", "reference", "wide", "--overwrite"]) == 0


def test_statistics_can_be_given_or_measured(tmp_path):
    (tmp_path / "given.yaml").write_text("state: {mean: [1, 2e0], std: [3, 1e-1]}")
    np.savez("measured.npz", state=[[-2, 1.9], [4, 2.1]])
    tabbed = json.dumps({"state": {"mean": [1, 2], "std": [3, 0.1]}}, indent="\t")
    (tmp_path / "tabs.json").write_text(tabbed)
    (tmp_path / "windows.JSON").write_text(tabbed, encoding="utf-16", newline="\r\n")
    for name in ("given.yaml", "measured.npz", "tabs.json", "windows.JSON"):
        assert (
            main(f"expand small wide --insert state:1:1 --insert state:5:1 --statistics {name} --overwrite".split())
            == 0
        )
        assert main(["verify", "small", "wide"]) == 0
        normaliser = storage.load("wide").normaliser
        np.testing.assert_allclose(
            [normaliser.mean["state"][[1, 6]], normaliser.std["state"][[1, 6]]], [[1, 2], [3, 0.1]]
        )


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("inspect missing", "does not exist"),
        ("inspect params.pkl", "pickle"),
        ("inspect notes.txt", "neither a checkpoint folder nor a valid ONNX"),
        ("inspect .", "not a checkpoint"),
        ("expand small wide", "5 actor and 8 critic"),
        ("expand small wide --insert state:3", "KEY:INDEX:COUNT"),
        ("expand small wide --insert stat:0:1", "did you mean 'state'"),
        ("expand small wide --insert state:6:1", "has 5 channels"),
        ("expand small wide --insert state:0:-1", "only grow"),
        ("expand small wide --insert state:0:99999999999", "limit"),
        ("expand small small --insert state:0:1 --overwrite", "holds the source"),
        ("expand small wide.onnx --insert state:0:1", "only an ONNX"),
        ("expand small wide --insert state:0:1 --statistics huge.yaml", "finite means within 1e+12"),
        ("expand small wide --insert state:0:1 --statistics tiny.yaml", "stds from 1e-06"),
        ("expand small wide --insert state:0:1 --statistics twice.json", "given twice"),
        ("expand small wide --insert state:0:1 --statistics ~nouser/x", "home folder"),
        ("expand small ~nouser/x --insert state:0:1", "home folder"),
        ("export ~nouser/x wide", "home folder"),
        ("export small wide --assume-layout", "156 inputs"),
        ("inspect pointer.onnx", "git lfs pull"),
        ("verify small reference", "differs"),
        ("evaluate small --terrain flat", "103 actor and 216 critic"),
        ("evaluate reference --terrain powdr", "did you mean 'powder'"),
        ("evaluate reference --terrain flat --episodes 0", "evaluation.episodes"),
        ("figures . out", "none of the pipeline's tables"),
    ],
)
def test_bad_input_gets_one_clear_line(command, cause, tmp_path, capsys):
    (tmp_path / "params.pkl").write_bytes(b"\x80\x04K\x01.")
    (tmp_path / "notes.txt").write_text("some notes")
    (tmp_path / "huge.yaml").write_text("state: {mean: [1e300]}")
    (tmp_path / "tiny.yaml").write_text("state: {std: [1e-300]}")
    (tmp_path / "twice.json").write_text('{"state": {"std": [1], "std": [2]}}')
    (tmp_path / "pointer.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    assert main(command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not (tmp_path / "wide").exists()


def test_damage_anywhere_in_an_npz_is_named_or_harmless(tmp_path):
    rows = np.arange(12.0).reshape(6, 2)
    np.savez_compressed("whole.npz", state=rows)
    content, refused = (tmp_path / "whole.npz").read_bytes(), 0
    for place in range(len(content)):
        for damaged in (content[:place], content[:place] + bytes([content[place] ^ 0xFF]) + content[place + 1 :]):
            (tmp_path / "damaged.npz").write_bytes(damaged)
            try:
                np.testing.assert_array_equal(read_samples(tmp_path / "damaged.npz")["state"], rows)
            except SnowError as error:
                refused += "damaged.npz" in str(error)
    assert refused > len(content)


def test_vouching_gives_an_export_the_snow_layout():
    assert main(["expand", "reference", "wide", "--insert", "state:103:53"]) == 0
    for name, options in (("plain.onnx", []), ("vouched.onnx", ["--assume-layout"])):
        assert main(["export", "wide", name, *options]) == 0
        assert identity.has_snow_layout(storage.load(name)) == bool(options)


def test_on_windows_only_surgery_runs(monkeypatch, capsys):
    monkeypatch.setattr(platforms, "sys", types.SimpleNamespace(platform="win32"))
    for name in ("run", "evaluate", "bench"):
        assert "WSL" in refusal(capsys, name)
    assert main(["inspect", "small"]) == 0


def test_surgery_loads_no_simulator_and_nothing_posix_and_help_loads_no_jax():
    code = """
import sys
from snow_rl.cli import main
assert not {"jax", "numpy"} & set(sys.modules)
assert main("expand reference wide".split()) == main("verify reference wide".split()) == 0
assert main("export wide a.onnx".split()) == main("inspect a.onnx".split()) == 0
assert not {"mujoco", "brax", "mujoco_playground", "snakemake"} & set(sys.modules)
ours = [module for name, module in sys.modules.items() if name.startswith("snow_rl")]
used = {getattr(each, "__name__", None) for module in ours for each in vars(module).values()}
assert "os" in used and not used & {"fcntl", "resource", "pwd", "grp", "termios", "signal"}
"""
    subprocess.run([sys.executable, "-c", code], check=True)
