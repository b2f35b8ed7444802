"""Reading, writing and exporting, held to Brax and onnxruntime."""

import dataclasses
import json
import shutil

import jax
import numpy as np
import pytest
from brax.training import networks as brax_networks
from brax.training.agents.ppo import checkpoint as brax_checkpoint
from builders import SIZES, brax_agent, run_onnx, samples, save_with_brax
from snow_rl.checkpoint import brax_format, inference, storage
from snow_rl.checkpoint.export import export
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import by_key
from snow_rl.errors import SnowError
from snow_rl.ppo import agent
from snow_rl.warmstart import Insertion, expand_checkpoint, verify_checkpoints

KINDS = {
    "playground": {},
    "flat": {"sizes": 5},
    "shared_input": {"sizes": {"state": 5}},
    "other_keys": {"sizes": {"joints": 4, "all": 6, "unused": 2}, "policy_obs_key": "joints", "value_obs_key": "all"},
    "ema": {"mode": "ema", "std_eps": 0.01},
    "unnormalised": {"normalise": False},
    "normal": {"distribution_type": "normal"},
    "normal_log_std": {"distribution_type": "normal", "noise_std_type": "log", "mean_clip_scale": 2.0},
    "normal_state_std": {"distribution_type": "normal", "noise_std_type": "log", "state_dependent_std": True},
    "distributional": {"use_distributional_critic": True, "num_quantiles": 4},
}
KEY = jax.random.PRNGKey(0)


@pytest.mark.parametrize("kind", KINDS)
def test_what_brax_writes_is_read_expanded_and_exported(kind, tmp_path):
    networks, params, config = brax_agent(**KINDS[kind])
    source = storage.load(save_with_brax(tmp_path / "source", params, config))
    obs, key = samples(KINDS[kind].get("sizes", SIZES), 9, seed=1), source.networks["actor"][0]
    logits, distribution = networks.policy_network.apply(*params[:2], obs), networks.parametric_action_distribution
    action, value = distribution.mode(logits), networks.value_network.apply(params[0], params[2], obs)
    ours = inference.outputs(source, by_key(obs))
    np.testing.assert_allclose(ours["action"], action, atol=1e-5)
    np.testing.assert_allclose(ours["action_std"], distribution.create_dist(logits).scale, atol=1e-5)
    np.testing.assert_allclose(ours["value"], jax.tree.leaves(value)[0], atol=1e-5)

    storage.save(expand_checkpoint(source, [Insertion(key, 2, 3)]), tmp_path / "wide")
    expanded = storage.load(tmp_path / "wide")
    verify_checkpoints(source, expanded)
    wide = np.insert(by_key(obs)[key], [2] * 3, 50.0, axis=1)
    by_brax, _ = brax_checkpoint.load_policy(tmp_path / "wide")(wide if kind == "flat" else {key: wide}, KEY)
    np.testing.assert_allclose(by_brax, action, atol=1e-5)
    export(expanded, tmp_path / "actor.onnx")
    np.testing.assert_allclose(run_onnx(tmp_path / "actor.onnx", wide), action, atol=1e-5)


def test_every_activation_matches_brax_in_numpy_and_onnx(tmp_path):
    source = storage.load(save_with_brax(tmp_path, *brax_agent()[1:]))
    obs, x = samples(SIZES, 9), np.linspace(-8, 8, 101, dtype=np.float32)
    theirs = {**brax_networks.ACTIVATION, "exact_gelu": lambda x: jax.nn.gelu(x, approximate=False)}
    for name, function in inference.ACTIVATIONS.items():
        np.testing.assert_allclose(function(x), theirs[name](x), atol=2e-6, err_msg=name)
        other = dataclasses.replace(source, architecture=source.architecture.model_copy(update={"activation": name}))
        export(other, tmp_path / "actor.onnx", overwrite=True)
        expected = inference.outputs(other, obs)["action"]
        np.testing.assert_allclose(run_onnx(tmp_path / "actor.onnx", obs["state"]), expected, atol=1e-5, err_msg=name)
        np.testing.assert_allclose(inference.outputs(storage.load(tmp_path / "actor.onnx"), obs)["action"], expected)


def test_an_old_run_with_a_float_count_no_critic_and_wrong_sizes(tmp_path, monkeypatch):
    _, params, config = brax_agent()
    old = {name: getattr(params[0], name) for name in ("mean", "std", "summed_variance")} | {"count": np.array(200.0)}
    config.observation_size = {"state": [99], "privileged_state": [99]}
    save_with_brax(tmp_path / "run", params, config, step=9)
    latest = save_with_brax(tmp_path / "run", (old, params[1]), config, step=10)
    (latest / brax_format.CONFIG_NAME).rename(tmp_path / "run/config.json")
    monkeypatch.chdir(tmp_path)
    source = storage.load("run")
    assert source.value is None and source.observation_size == SIZES
    storage.save(expand_checkpoint(source, [Insertion("state", 5, 1)]), "wide")
    verify_checkpoints(source, storage.load("wide"))
    assert len(brax_checkpoint.load(tmp_path / "wide")) == 2


def test_a_checkpoint_from_a_gpu_opens(tmp_path):
    step = save_with_brax(tmp_path, *brax_agent()[1:])
    expected, devices = weights_digest(storage.load(step)), json.loads((step / "_sharding").read_text())
    on_gpu = json.dumps({"sharding_type": "SingleDeviceSharding", "device_str": "cuda:0"})
    (step / "_sharding").write_text(json.dumps(dict.fromkeys(devices, on_gpu)))
    assert weights_digest(storage.load(step)) == expected


@pytest.mark.parametrize("name", ["g1_policy.onnx", "g1_brax", "g1_brax_ema"])
def test_real_files_expand_and_open_in_brax(name, outside_data, tmp_path):
    source = storage.load(outside_data / name)
    assert source.normaliser.is_ema == name.endswith("ema")
    storage.save(expand_checkpoint(source), tmp_path / "wide")
    verify_checkpoints(source, storage.load(tmp_path / "wide"))
    obs = 0.1 * samples(156, 1)
    action, _ = brax_checkpoint.load_policy(tmp_path / "wide")({"state": obs}, KEY)
    if name != "g1_brax_ema":
        np.testing.assert_allclose(action, run_onnx(outside_data / "g1_policy.onnx", obs[:, :103]), atol=1e-5)
    resumed = agent.to_brax(source.normaliser)
    np.testing.assert_allclose(
        resumed.summed_variance["state"] / float(int(resumed.count)),
        resumed.std["state"] ** 2 - resumed.std_eps,
        rtol=1e-3,
    )


def test_any_flipped_byte_or_missing_file_is_refused_by_name(baseline, tmp_path):
    storage.save(baseline, tmp_path / "whole")
    files = [path for path in (tmp_path / "whole").rglob("*") if path.is_file()]
    assert len(files) > 5
    for path in files:
        content = path.read_bytes()
        assert str(tmp_path).encode() not in content
        middle = len(content) // 2
        middle += len(content[middle:]) - len(content[middle:].lstrip())
        path.write_bytes(content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :])
        with pytest.raises(SnowError, match=f"damaged.*{path.name}"):
            storage.load(tmp_path / "whole")
        path.unlink()
        with pytest.raises(SnowError, match=f"{path.name} is missing"):
            storage.load(tmp_path / "whole")
        path.write_bytes(content)
    assert {"versions", "hardware", "seed", "definition"} <= set(storage.load(tmp_path / "whole").manifest)


def test_a_failed_write_leaves_the_destination_as_it_was(baseline, tmp_path, monkeypatch):
    storage.save(baseline, tmp_path / "kept")
    with pytest.raises(SnowError, match="already exists"):
        storage.save(baseline, tmp_path / "kept")
    with pytest.raises(SnowError, match="not a checkpoint"):
        storage.save(baseline, tmp_path, overwrite=True)
    monkeypatch.setattr(brax_format.manifest, "write", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        storage.save(expand_checkpoint(baseline), tmp_path / "kept", overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["kept"]
    assert weights_digest(storage.load(tmp_path / "kept")) == weights_digest(baseline)


def test_unsupported_networks_are_named(tmp_path):
    _, params, config = brax_agent()
    params[1]["params"]["LayerNorm_0"] = {"scale": np.ones(8), "bias": np.zeros(8)}
    with pytest.raises(SnowError, match="not the plain MLP"):
        storage.load(save_with_brax(tmp_path / "norm", params, config))
    step = save_with_brax(tmp_path / "odd", *brax_agent(activation=jax.nn.softmax)[1:])
    with pytest.raises(SnowError, match="softmax"):
        storage.load(step)
    shutil.rmtree(step / "d")
    with pytest.raises(SnowError, match="cannot be read"):
        storage.load(step)
