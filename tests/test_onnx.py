"""ONNX models are widened as graphs, and judged by ONNX Runtime on the files themselves."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from builders import GraphBuilder, command, refusal, run_onnx, samples
from hypothesis import given
from hypothesis import strategies as st
from snow_rl.checkpoint import inference, onnx_graph, storage
from snow_rl.deploy.description import describe
from snow_rl.errors import SnowError
from snow_rl.sensing import identity
from snow_rl.warmstart import Insertion, expand_checkpoint
from snow_rl.warmstart.graph import expand_graph

INSERT = "--insert state:2:3 state:6:1"
NEW = [2, 2, 2, 6]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plain(g):
    g.mlp(g.normalised())


def unnormalised(g):
    g.mlp("policy_in")


def whole_tanh(g):
    g.apply("Tanh", g.mlp(g.normalised(), name=None), name="actions")


def computed_std(g):
    std = g.apply("Add", g.apply("Constant", value=onnx.numpy_helper.from_array(np.ones((1, 6), np.float32))), 0.01)
    g.mlp(g.apply("Div", g.apply("Sub", g.apply("Flatten", "policy_in"), g.draw(6)), std))


def scaled_then_shifted(g):
    x = g.apply("Add", g.draw(6), g.apply("Mul", "policy_in", 1 + g.draw(6) ** 2))
    x = g.apply("MatMul", x, g.draw(6, 8))
    g.dense(g.apply("Mul", g.apply("Sigmoid", x), x), 8, 3, "actions")


def side_file(g):
    plain(g)
    return {"save_as_external_data": True, "location": "a.onnx.data", "size_threshold": 0}


def clipped(g):
    g.mlp(g.apply("Clip", g.normalised(), -5.0, 5.0))


def clipped_far_out(g):
    g.mlp(g.apply("Clip", g.normalised(), -1e4, 1e4))


def clamped_by_channel(g):
    g.mlp(g.apply("Max", g.apply("Min", g.normalised(), 2 + g.draw(6) ** 2), -2 - g.draw(6) ** 2))


def other_elu(g):
    g.mlp(g.normalised(), alpha=0.5)


def hidden_layer_norm(g):
    g.mlp(g.apply("LayerNormalization", g.dense(g.normalised(), 6, 7), g.draw(7), g.draw(7)), 7)


def input_layer_norm(g):
    g.mlp(g.apply("LayerNormalization", "policy_in", g.draw(6), g.draw(6)))


def value_too(g):
    x = g.normalised()
    g.mlp(x)
    g.dense(x, 6, 1, "value")
    return {"outputs": {"actions": [1, 3], "value": [1, 1]}}


def normalised_output(g):
    g.mlp(g.apply("Identity", g.normalised(), name="seen"))
    return {"outputs": {"actions": [1, 3], "seen": [1, 6]}}


def shared_constant(g):
    x = g.apply("Mul", "policy_in", 1 + g.draw(6) ** 2)
    g.mlp(g.apply("Mul", g.dense(x, 6, 6), "c0"))


def sampled(g):
    mean = g.mlp(g.normalised(), name=None)
    g.apply("Add", mean, g.apply("RandomNormalLike", mean, seed=3.0), name="actions")


BRAX_HOLDS = [plain, unnormalised, whole_tanh, computed_std, scaled_then_shifted, side_file]
OBSTACLES = {
    clipped: "Clip node",
    clipped_far_out: "Clip node",
    clamped_by_channel: "Min node",
    other_elu: "Elu node",
    hidden_layer_norm: "LayerNormalization node",
    input_layer_norm: "LayerNormalization node",
    value_too: "several inputs or outputs",
    normalised_output: "several inputs or outputs",
    shared_constant: "Mul node",
    sampled: "RandomNormalLike node",
}


def build(structure, path="a.onnx"):
    builder = GraphBuilder()
    return builder.save(path, **(structure(builder) or {}))


def interface(path):
    model = onnx.load(path)
    ends = [[(each.name, onnx_graph.shape_of(each)) for each in end] for end in (model.graph.input, model.graph.output)]
    return *ends, {each.key: each.value for each in model.metadata_props}


def assert_drop_in(old, new):
    inputs, *rest = interface(old)
    assert inputs == [("policy_in", [1, 6])] and interface(new) == ([("policy_in", [1, 10])], *rest)
    obs = 10 * samples(6, 20)
    np.testing.assert_allclose(run_onnx(new, np.insert(obs, NEW, 1e3, axis=1)), run_onnx(old, obs), 1e-4, 1e-4)


@pytest.mark.parametrize("structure", [*BRAX_HOLDS, *OBSTACLES])
def test_expansion_changes_only_the_inputs_width(structure, capsys):
    build(structure)
    for words in ("inspect a.onnx", f"expand a.onnx b.onnx {INSERT}", "verify a.onnx b.onnx", "export b.onnx c.onnx"):
        assert command(words) == 0
    printed = capsys.readouterr().out
    assert "200,000,000" not in printed and "Welford" not in printed and "100 std" in printed
    assert ("by a Gather" in printed) == (structure in (input_layer_norm, normalised_output))
    assert_drop_in("a.onnx", "b.onnx")
    assert_drop_in("a.onnx", "c.onnx")


@pytest.mark.parametrize("structure", BRAX_HOLDS)
def test_a_trip_through_a_brax_folder_keeps_the_interface(structure, capsys):
    build(structure)
    trip = f"expand a.onnx wide {INSERT}", "verify a.onnx wide", "inspect wide", "export wide b.onnx"
    for words in (*trip, "verify a.onnx b.onnx"):
        assert command(words) == 0
    assert "sample count not recorded" in capsys.readouterr().out
    assert_drop_in("a.onnx", "b.onnx")


@pytest.mark.parametrize("structure", OBSTACLES)
def test_no_node_is_dropped_on_the_way_to_brax(structure, capsys):
    build(structure)
    line = refusal(capsys, f"expand a.onnx wide {INSERT}")
    assert OBSTACLES[structure] in line and "ends in .onnx" in line and not Path("wide").exists()


def test_the_second_half_of_the_outputs_is_not_taken_for_the_first():
    g = GraphBuilder()
    x = g.dense(g.apply("Elu", g.dense("policy_in", 6, 8)), 8, 6)
    g.apply("Tanh", g.apply("Slice", x, [3], [6], [1]), name="actions")
    with pytest.raises(SnowError, match="deviates"):
        storage.load(g.save("a.onnx"))


def edited(name, change):
    model = onnx.load("b.onnx")
    (tensor,) = (each for each in model.graph.initializer if each.name == name)
    values = onnx.numpy_helper.to_array(tensor).copy()
    change(values.reshape(-1))
    tensor.CopyFrom(onnx.numpy_helper.from_array(values, name))
    return model


def test_verification_fails_on_any_change_to_the_graph(capsys):
    build(clipped_far_out)
    assert command(f"expand a.onnx b.onnx {INSERT}") == 0
    unclipped, renamed, bare, dynamic = (onnx.load("b.onnx") for _ in range(4))
    unclipped.graph.node[2].CopyFrom(onnx.helper.make_node("Identity", ["v1"], ["v2"]))
    renamed.graph.output[0].name = renamed.graph.node[-1].output[0] = "continuous_actions"
    del bare.metadata_props[0]
    dynamic.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    damaged = [
        (unclipped, "nodes differ"),
        (renamed, "outputs should be"),
        (bare, "'kp' is lost"),
        (dynamic, "inputs should be"),
        (edited("c0", lambda mean: mean.put(0, mean[0] + 1e-6)), "a Sub, has changed"),
        (edited("c3", lambda bound: bound.put(0, 2e4)), "a Clip, has changed"),
        (edited("c4", lambda weights: weights.put(2, 1e-12)), "a Gemm, has changed"),
        (edited("c1", lambda std: std.put(2, 0)), "deviates by nan in ONNX Runtime"),
    ]
    for model, cause in damaged:
        onnx.save(model, "damaged.onnx")
        assert cause in refusal(capsys, "verify a.onnx damaged.onnx")


@pytest.mark.parametrize("structure", [plain, scaled_then_shifted])
def test_statistics_go_into_the_graphs_normaliser(structure):
    build(structure)
    Path("s.yaml").write_text("policy_in: {mean: [7], std: [0.5]}")
    assert command("expand a.onnx b.onnx --insert policy_in:1:1 --statistics s.yaml") == 0
    normaliser = storage.load("b.onnx").normaliser
    np.testing.assert_allclose([normaliser.mean["state"][1], normaliser.std["state"][1]], [7, 0.5], 1e-6)


def test_statistics_with_no_place_in_the_graph_are_refused(capsys):
    build(unnormalised)
    Path("s.yaml").write_text("state: {mean: [7]}")
    assert "no mean and std" in refusal(capsys, "expand a.onnx b.onnx --insert state:1:1 --statistics s.yaml")


def test_other_inputs_and_ranks():
    g = GraphBuilder(shape=[1, 2, 3])
    g.mlp(g.apply("Concat", g.apply("Flatten", "policy_in"), "command", axis=1), 8)
    g.save("a.onnx", others={"command": [1, 2]})
    assert command("expand a.onnx b.onnx --insert state:3:1 command:0:1") == command("verify a.onnx b.onnx") == 0
    obs, told = samples(6, 5), np.array([[9, 1, 2]], np.float32)
    after = run_onnx("b.onnx", np.insert(obs, [3, 6], 9, axis=1), command=told)
    np.testing.assert_array_equal(after, run_onnx("a.onnx", obs, command=told[:, 1:]))


def test_a_motion_table_indexed_by_a_second_input():
    g = GraphBuilder()
    plain(g)
    g.apply("Gather", g.draw(4, 3), g.apply("Cast", "time_step", to=onnx.TensorProto.INT64), name="pose")
    g.save("a.onnx", outputs={"actions": [1, 3], "pose": [1, 3]}, others={"time_step": [1]})
    assert command(f"expand a.onnx b.onnx {INSERT}") == command("verify a.onnx b.onnx") == 0
    obs, step = samples(6, 5), np.array([2], np.float32)
    after = run_onnx("b.onnx", np.insert(obs, NEW, 9, axis=1), time_step=step)
    np.testing.assert_allclose(after, run_onnx("a.onnx", obs, time_step=step), 1e-5, 1e-5)


def test_an_old_model_that_lists_its_weights_as_inputs():
    model = onnx.load(build(clipped))
    model.ir_version = 3
    for each in model.graph.initializer:
        model.graph.input.append(onnx.helper.make_tensor_value_info(each.name, each.data_type, each.dims))
    onnx.save(model, "a.onnx")
    assert command(f"expand a.onnx b.onnx {INSERT}") == command("verify a.onnx b.onnx") == 0
    obs = samples(6, 5)
    np.testing.assert_allclose(run_onnx("b.onnx", np.insert(obs, NEW, 9, axis=1)), run_onnx("a.onnx", obs), 1e-5, 1e-5)


@given(st.lists(st.builds(Insertion, st.just("state"), st.integers(0, 6), st.integers(1, 3)), min_size=1, max_size=3))
def test_editing_the_graph_agrees_with_expanding_the_checkpoint(insertions):
    graph = expand_graph(onnx_graph.load(Path(build(plain))), insertions, {}, {})
    obs = {"state": samples(graph.input_sizes["state"], 4)}
    expected = inference.outputs(expand_checkpoint(storage.load("a.onnx"), insertions), obs)["action"]
    np.testing.assert_allclose(graph.run(obs)["actions"][:, 0], expected, 1e-4, 1e-4)


def test_a_side_file_is_named_when_missing_and_never_replaced(capsys):
    build(side_file)
    assert "holds the source" in refusal(capsys, "export a.onnx a.onnx.data --overwrite")
    Path("a.onnx.data").unlink()
    assert "'a.onnx.data', which is missing" in refusal(capsys, "inspect a.onnx")


def test_our_own_descriptions_do_not_outlive_the_inputs_they_describe():
    assert command("export reference flat.onnx") == command("expand flat.onnx snow.onnx") == 0
    assert identity.has_snow_layout(storage.load("snow.onnx"))
    assert command("export reference-snow snow.onnx --overwrite") == 0
    assert len(json.loads(interface("snow.onnx")[2]["inputs"])) == 156
    assert command("expand snow.onnx wider.onnx --insert state:0:1") == 0
    assert interface("wider.onnx")[2].keys() == {"observation_key", "uses_trim", *describe(0)} - {"inputs"}


@pytest.mark.parametrize("name", ["clip5", "external", "tanh_whole"])
def test_structures_from_the_field(name, outside_data):
    source = outside_data / "policies" / f"{name}.onnx"
    assert command("expand", source, "b.onnx", "--insert=state:4:2") == command("verify", source, "b.onnx") == 0
    obs = 5 * samples(12, 20)
    np.testing.assert_allclose(
        run_onnx("b.onnx", np.insert(obs, [4, 4], 99, axis=1)), run_onnx(source, obs), 1e-5, 1e-5
    )
