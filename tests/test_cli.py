import subprocess
import sys

import numpy as np
import onnx
import pytest
from builders import brax_agent, save_with_brax
from snow_rl.checkpoint import storage
from snow_rl.cli import main


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_with_brax(tmp_path / "small", *brax_agent()[1:])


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
    for name in ("given.yaml", "measured.npz"):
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
    assert main(command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not (tmp_path / "wide").exists()


def test_surgery_loads_no_simulator_and_help_loads_no_jax():
    code = """
import sys
from snow_rl.cli import main
assert not {"jax", "numpy"} & set(sys.modules)
assert main("expand reference wide".split()) == main("verify reference wide".split()) == 0
assert not {"mujoco", "brax", "mujoco_playground"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
