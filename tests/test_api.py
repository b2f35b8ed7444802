"""`import snow_rl`, the page that describes it, and policies that other trainers made."""

import json
import re
import subprocess
import sys
import typing

import numpy as np
import onnx
import pytest
import snow_rl
from builders import command, refusal
from snow_rl import api
from snow_rl.evaluation.play import g1_policy
from snow_rl.resources import ROOT


def test_importing_loads_no_library():
    code = "import sys, snow_rl; assert not {'jax', 'numpy', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert snow_rl.__all__ == api.__all__ and typing.get_type_hints(snow_rl.expand)["return"] is snow_rl.Checkpoint


def test_the_pages_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples, names = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL), {}
    for example in examples:
        exec(example, names)
    assert len(examples) == 3 and names["result"].scores["progress"] > 0.7


def test_any_graph_and_any_function_score_as_the_checkpoint_does(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    snow_rl.export("reference-snow", "ours.onnx")
    model = onnx.load("ours.onnx")
    model.graph.node[-1].output[0] = "mean"
    model.graph.node.append(onnx.helper.make_node("Max", ["mean", "mean"], [model.graph.output[0].name]))
    model.graph.input[0].doc_string, model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = "", 1
    del model.metadata_props[:]
    onnx.save(model, "theirs.onnx")

    words = "evaluate theirs.onnx --terrain deep --episodes 8 --json"
    assert "--assume-layout" in refusal(capsys, words)
    assert command(f"{words} --assume-layout") == 0
    found = [json.loads(capsys.readouterr().out)["progress"]]
    for policy in (g1_policy(snow_rl.load("reference-snow")), lambda obs: np.zeros((8, 29))):
        found.append(snow_rl.evaluate(policy, "deep", episodes=8).scores["progress"])
    expected = snow_rl.evaluate("reference-snow", "deep", episodes=8).scores["progress"]
    assert expected > 0.6 and found[:2] == pytest.approx([expected] * 2, abs=0.03) and found[2] < 0.2
    with pytest.raises(snow_rl.SnowError, match=r"shape \(8, 29\), not \(8, 12\)"):
        snow_rl.evaluate(lambda obs: obs[:, :12], "deep", episodes=8)
