"""Policies as people really keep them go through, and come out in a form that their own code restores."""

import functools
import json
import pickle
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp
import pytest
import safetensors.numpy
from brax.training.acme import running_statistics
from brax.training.agents.ppo import checkpoint as brax_checkpoint
from brax.training.agents.ppo.losses import PPONetworkParams
from builders import SIZES, brax_agent, command, refusal, run_onnx, samples, save_with_brax
from flax import serialization
from scipy.special import erf
from snow_rl.checkpoint import storage
from snow_rl.checkpoint.locate import locate
from snow_rl.errors import SnowError

INSERT = "--insert state:2:2 privileged_state:8:1"
WIDER = {"state": 7, "privileged_state": 9}
OBS = samples(SIZES, 6, seed=1)
WIDE_OBS = {
    "state": np.insert(OBS["state"], [2, 2], 50, axis=1),
    "privileged_state": np.insert(OBS["privileged_state"], 8, 50, axis=1),
}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@functools.cache
def agent(wide=False, **keywords):
    return brax_agent(WIDER if wide else SIZES, activation=jax.nn.elu, value_obs_key="privileged_state", **keywords)


def act(networks, params, obs):
    return networks.parametric_action_distribution.mode(networks.policy_network.apply(*params[:2], obs))


def save_plain(path, tree):
    ocp.PyTreeCheckpointer().save(Path(path).resolve(), tree)


def older(params):
    statistics = {name: getattr(params[0], name) for name in ("mean", "std", "summed_variance")}
    return statistics | {"count": np.array(200, np.float32)}, PPONetworkParams(*params[1:])


@pytest.mark.parametrize("head", [{}, {"distribution_type": "normal", "noise_std_type": "log"}])
def test_a_plain_orbax_folder_needs_only_its_activation(head, capsys):
    networks, params, _ = agent(**head)
    save_plain("run/checkpoints/2025_11_03_154216_0", agent(wide=True)[1])
    save_plain("run/checkpoints/2025_11_03_160001_900", params)
    Path("run/checkpoints/config.json").write_text('{"ctrl_dt": 0.02}')
    assert "--activation" in refusal(capsys, f"expand run wide {INSERT}")
    assert "did you mean 'elu'" in refusal(capsys, "inspect run --activation eluu")
    for words in ("inspect run --activation ELU", f"expand run wide {INSERT} --activation elu", "verify run wide"):
        assert command(words) == 0
    assert "records the activation elu" in refusal(capsys, "export wide a.onnx --activation relu")
    assert command("export wide a.onnx") == 0
    expected = act(networks, params, OBS)
    np.testing.assert_allclose(run_onnx("a.onnx", WIDE_OBS["state"]), expected, atol=1e-5)
    by_brax, _ = brax_checkpoint.load_policy(Path("wide").resolve())(WIDE_OBS, jax.random.PRNGKey(0))
    np.testing.assert_allclose(by_brax, expected, atol=1e-5)


def test_the_older_tree_keeps_its_form_unless_told():
    (networks, params, _), (wide_networks, wide_params, _) = agent(), agent(wide=True)
    save_plain("old", older(params))
    assert command(f"expand old wide {INSERT} --activation elu") == command("verify old wide") == 0
    statistics, weights = ocp.PyTreeCheckpointer().restore(Path("wide").resolve(), item=older(wide_params))
    restored = running_statistics.RunningStatisticsState(**statistics), weights.policy
    assert set(statistics) == {"mean", "std", "summed_variance", "count"} and statistics["count"] == 200
    np.testing.assert_allclose(act(wide_networks, restored, WIDE_OBS), act(networks, params, OBS), atol=1e-5)
    assert command(f"expand old new {INSERT} --activation elu --current-brax") == command("verify old new") == 0
    restored = brax_checkpoint.load(Path("new").resolve())
    np.testing.assert_allclose(act(wide_networks, restored, WIDE_OBS), act(networks, params, OBS), atol=1e-5)


def test_the_config_keeps_its_keys_and_gains_none(tmp_path):
    step = save_with_brax(tmp_path, *agent(init_noise_std=0.4)[1:])
    config = json.loads((step / "ppo_network_config.json").read_text())
    newer = ("num_quantiles", "use_distributional_critic")
    kept = {k: v for k, v in config["network_factory_kwargs"].items() if v is not None and k not in newer}
    (step / "ppo_network_config.json").write_text(json.dumps(config | {"network_factory_kwargs": kept}))
    assert command(f"expand . wide {INSERT}") == 0
    assert json.loads(Path("wide/ppo_network_config.json").read_text())["network_factory_kwargs"] == kept


@pytest.mark.parametrize(
    ("folders", "latest"),
    [
        (["9", "000010", "best"], "000010"),
        (["checkpoints/9", "checkpoints/10", "checkpoints/11.orbax-checkpoint-tmp-0"], "checkpoints/10"),
        (["2025_11_03_154216_9", "2025_11_03_154216_10", "2025_11_02_235959_99"], "2025_11_03_154216_10"),
        (["checkpoints"], "checkpoints"),
        (["go1_v2", "g1"], None),
    ],
)
def test_the_latest_step_is_found(folders, latest):
    for name in folders:
        Path("run", name).mkdir(parents=True)
        Path("run", name, "_METADATA").touch()
    Path("run/ppo_network_config.json").touch()
    if latest:
        assert locate("run") == Path("run", latest)
    else:
        with pytest.raises(SnowError, match="give no order"):
            locate("run")


FORMS = {
    "tuple": lambda params: params,
    "actor only": lambda params: params[:2],
    "older": lambda params: (params[0], PPONetworkParams(*params[1:])),
    "named": lambda params: {"value": params[2], "policy": params[1], "normalizer": params[0], "step": 7},
}


@pytest.mark.parametrize("form", FORMS)
def test_msgpack_comes_back_as_flax_restores_it(form, capsys):
    (networks, params, _), (wide_networks, wide_params, _) = agent(mode="ema"), agent(wide=True, mode="ema")
    Path("a.flax").write_bytes(serialization.to_bytes(FORMS[form](params)))
    assert command(f"expand a.flax b.flax {INSERT} --activation elu") == 0
    assert "give --insert" in refusal(capsys, "verify a.flax b.flax --activation elu")
    assert command(f"verify a.flax b.flax {INSERT} --activation elu") == 0
    template = FORMS[form](wide_params)
    restored = serialization.from_bytes(template, Path("b.flax").read_bytes())
    assert jax.tree.map(np.shape, restored) == jax.tree.map(np.shape, template)
    if form == "tuple":
        np.testing.assert_allclose(act(wide_networks, restored, WIDE_OBS), act(networks, params, OBS), atol=1e-5)
        np.testing.assert_allclose(running_statistics.update(restored[0], samples(WIDER)).std["state"], 3, rtol=0.3)
    assert command("export b.flax b.onnx --activation elu") == 0
    np.testing.assert_allclose(run_onnx("b.onnx", WIDE_OBS["state"]), act(networks, params, OBS), atol=1e-5)


def test_a_tree_with_anything_else_in_it_is_refused(capsys):
    params = agent()[1]
    content = serialization.to_bytes(params)
    files = {
        "'encoder/kernel' is none of these": serialization.to_bytes(
            {"0": params[0], "encoder": {"kernel": np.ones(2)}}
        ),
        "'teacher' is none of these": serialization.to_bytes({"student": params[1], "teacher": params[1]}),
        "not valid Flax msgpack": content[: len(content) // 2],
    }
    for cause, content in files.items():
        Path("a.msgpack").write_bytes(content)
        assert cause in refusal(capsys, "inspect a.msgpack --activation elu")


# The prefixes of the actor, the critic and their normalisers, and the std's name, once the documented lines have run.
RSL_RL = {
    "2": ("model_state_dict.actor", "model_state_dict.critic", "obs_norm_state_dict", "privileged_obs_norm_state_dict",
          "model_state_dict.std"),
    "3": tuple(f"model_state_dict.{name}" for name in
               ("actor", "critic", "actor_obs_normalizer", "critic_obs_normalizer", "log_std")),
    "5": ("actor_state_dict.mlp", "critic_state_dict.mlp", "actor_state_dict.obs_normalizer",
          "critic_state_dict.obs_normalizer", "actor_state_dict.distribution.std_param"),
    "bare": ("actor", "critic", None, None, "std"),
}  # fmt: skip


def rsl_rl_tensors(version, sizes=(5, 8)):
    random, (*prefixes, std) = np.random.default_rng(0), RSL_RL[version]
    tensors = {std: np.full(3, 0.5)}
    for network, normaliser, size, outputs in zip(prefixes[:2], prefixes[2:], sizes, (3, 1), strict=True):
        widths = [size, *[4] * 5, outputs]  # deep enough that layer 10 sorts before layer 2
        for index in range(6):
            tensors[f"{network}.{2 * index}.weight"] = random.normal(size=(widths[index + 1], widths[index])) / 2
            tensors[f"{network}.{2 * index}.bias"] = random.normal(size=widths[index + 1])
        if normaliser:
            spread = random.uniform(0.02, 2, (1, size))
            statistics = {"_mean": random.normal(size=(1, size)), "_std": spread, "_var": spread**2, "count": 4096}
            tensors |= {f"{normaliser}.{name}": np.array(value) for name, value in statistics.items()}
    return {name: each.astype(np.float32) if each.dtype.kind == "f" else each for name, each in tensors.items()}


def rsl_rl_forward(tensors, network, normaliser, x, activation=lambda x: np.where(x > 0, x, np.exp(-abs(x)) - 1)):
    if normaliser:
        x = (x - tensors[f"{normaliser}._mean"]) / (tensors[f"{normaliser}._std"] + 0.01)
    for index in range(0, 12, 2):
        x = (activation(x) if index else x) @ tensors[f"{network}.{index}.weight"].T + tensors[
            f"{network}.{index}.bias"
        ]
    return x


@pytest.mark.parametrize("version", RSL_RL)
def test_rsl_rl_keeps_its_names_and_its_actions(version, capsys):
    tensors, (actor, critic, actor_norm, critic_norm, _) = rsl_rl_tensors(version), RSL_RL[version]
    safetensors.numpy.save_file(tensors, "a.safetensors", {"iter": "300"})
    assert "--activation" in refusal(capsys, "inspect a.safetensors")
    for destination in ("b.safetensors", "wide"):
        assert command(f"expand a.safetensors {destination} {INSERT} --activation elu") == 0
        assert (
            command(f"verify a.safetensors {destination}") == command(f"export {destination} b.onnx --overwrite") == 0
        )
        expected = rsl_rl_forward(tensors, actor, actor_norm, OBS["state"])
        np.testing.assert_allclose(run_onnx("b.onnx", WIDE_OBS["state"]), expected, 1e-4, 1e-4)
    wide, template = safetensors.numpy.load_file("b.safetensors"), rsl_rl_tensors(version, (7, 9))
    assert {n: (t.shape, t.dtype) for n, t in wide.items()} == {n: (t.shape, t.dtype) for n, t in template.items()}
    assert safetensors.safe_open("b.safetensors", "np").metadata()["iter"] == "300"
    for names, key in (((actor, actor_norm), "state"), ((critic, critic_norm), "privileged_state")):
        before, after = rsl_rl_forward(tensors, *names, OBS[key]), rsl_rl_forward(wide, *names, WIDE_OBS[key])
        np.testing.assert_allclose(after, before, 1e-4, 1e-4)


def test_rsl_rl_with_one_observation_widens_both_networks():
    tensors = rsl_rl_tensors("3", (5, 5))
    tensors |= {name.replace("actor", "critic"): each for name, each in tensors.items() if "actor_obs" in name}
    safetensors.numpy.save_file(tensors, "a.safetensors")
    Path("s.yaml").write_text("state: {mean: [2], std: [3]}")
    assert command("expand a.safetensors b.safetensors --insert state:5:1 --activation elu --statistics s.yaml") == 0
    wide = safetensors.numpy.load_file("b.safetensors")
    assert wide["model_state_dict.critic.0.weight"].shape == (4, 6)
    added = [wide[f"model_state_dict.critic_obs_normalizer.{name}"][0, 5] for name in ("_mean", "_std", "_var")]
    assert added == [2, 3, 9]


def test_pytorchs_gelu_is_not_swapped_for_braxs(capsys):
    tensors = rsl_rl_tensors("bare")
    safetensors.numpy.save_file(tensors, "a.safetensors")
    assert command("export a.safetensors a.onnx --activation gelu") == 0
    expected = rsl_rl_forward(tensors, "actor", None, OBS["state"], lambda x: x * (1 + erf(x / 2**0.5)) / 2)
    np.testing.assert_allclose(run_onnx("a.onnx", OBS["state"]), expected, atol=1e-5)
    assert "approximation" in refusal(capsys, f"expand a.safetensors wide {INSERT} --activation gelu")


@pytest.mark.parametrize("name", ["memory_a.rnn.weight_ih_l0", "actor.1.weight", "encoder.0.bias"])
def test_no_tensor_is_dropped(name, capsys):
    safetensors.numpy.save_file(rsl_rl_tensors("bare") | {name: np.ones(4, np.float32)}, "a.safetensors")
    assert "not an rsl_rl MLP" in refusal(capsys, "inspect a.safetensors --activation elu")


def test_the_lines_given_for_a_pickle_convert_it(capsys):
    params = jax.tree.map(np.asarray, agent()[1])
    Path("my params; v2").write_bytes(pickle.dumps((serialization.to_state_dict(params[0]), *params[1:])))
    line = refusal(capsys, "inspect", "my params; v2")
    assert "is a pickle" in line
    subprocess.run([sys.executable, *shlex.split(line.partition(": python ")[2])], check=True)
    assert storage.load("my params; v2.msgpack", "elu").observation_size == SIZES


@pytest.mark.parametrize(
    ("members", "kind", "target"),
    [(["data.pkl"], "PyTorch checkpoint", ".safetensors"), (["data.pkl", "constants.pkl"], "TorchScript", ".onnx")],
)
def test_pytorch_files_are_named_and_never_opened(members, kind, target, capsys):
    with zipfile.ZipFile("model.pt", "w") as archive:
        for member in members:
            archive.writestr(f"model/{member}", b"not even a pickle")
    line = refusal(capsys, "inspect model.pt")
    assert kind in line and line.endswith(f"model.pt model.pt{target}")


def test_every_frame_gains_the_same_channels(tmp_path, capsys):
    networks, params, config = brax_agent({"state": 6, "privileged_state": 8}, value_obs_key="privileged_state")
    save_with_brax(tmp_path / "run", params, config)
    Path("s.yaml").write_text("state: {mean: [1, 2]}")
    options = "--insert state:0:1 state:2:1 privileged_state:1:1 --frames privileged_state:2 --frames 3"
    assert command(f"expand run wide {options} --statistics s.yaml") == command("verify run wide") == 0
    assert command(f"verify run wide {options}") == command("export wide wide.onnx") == 0
    normaliser = storage.load("wide").normaliser
    np.testing.assert_array_equal(normaliser.mean["state"].reshape(3, 4)[:, [0, 3]], [[1, 2]] * 3)
    np.testing.assert_array_equal(np.flatnonzero(normaliser.std["privileged_state"] == 1), [1, 6])
    obs = samples(6, 4)
    wide = np.insert(obs.reshape(4, 3, 2), [0, 2], 50, axis=2).reshape(4, 12)
    np.testing.assert_allclose(run_onnx("wide.onnx", wide), act(networks, params, {"state": obs}), atol=1e-5)
    assert "4 equal frames" in refusal(capsys, "expand run other --insert state:0:1 --frames 4")
    assert "outside a frame" in refusal(capsys, "expand run other --insert state:3:1 --frames 3")
    assert "N or KEY:N" in refusal(capsys, "expand run other --insert state:0:1 --frames 0")
