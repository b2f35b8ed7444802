import dataclasses
import itertools
import types

import jax
import numpy as np
import pytest
from brax.training.acme import running_statistics
from brax.training.agents.ppo import checkpoint as brax_checkpoint
from builders import SIZES, brax_agent, command, refusal, samples, save_with_brax
from hypothesis import given
from hypothesis import strategies as st
from snow_rl import warmstart
from snow_rl.checkpoint import inference, storage
from snow_rl.checkpoint.model import Architecture, Checkpoint, Normaliser, layers
from snow_rl.errors import SnowError
from snow_rl.ppo.agent import from_brax
from snow_rl.warmstart import Insertion, VerificationError, expand_checkpoint, verify_checkpoints

WIDER = {"state": 7, "privileged_state": 12}


def random_checkpoint(sizes, hidden, seed=0):
    random = np.random.default_rng(seed)

    def network(*widths):
        shapes = enumerate(itertools.pairwise(widths))
        draw = lambda *shape: random.normal(size=shape).astype(np.float32)  # noqa: E731
        return {"params": {f"hidden_{i}": {"kernel": draw(a, b), "bias": draw(b)} for i, (a, b) in shapes}}

    mean, std = ({key: random.uniform(0.5, 2, size).astype(np.float32) for key, size in sizes.items()} for _ in "ms")
    normaliser = Normaliser(mean, std, {key: 1000 * value**2 for key, value in std.items()}, 1000)
    architecture = Architecture(policy_obs_key="a", value_obs_key="b")
    return Checkpoint(normaliser, network(sizes["a"], *hidden, 4), network(sizes["b"], *hidden, 1), architecture)


@given(st.integers(1, 12), st.integers(1, 12), st.lists(st.integers(1, 9), min_size=1, max_size=12), st.data())
def test_any_insertion_into_any_shape_changes_nothing(actor, critic, hidden, data):
    sizes = {"a": actor, "b": critic}
    source, obs = random_checkpoint(sizes, hidden), samples(sizes, 5)
    one = st.sampled_from("ab").flatmap(
        lambda k: st.builds(Insertion, st.just(k), st.integers(0, sizes[k]), st.integers(1, 4))
    )
    insertions = data.draw(st.lists(one, min_size=1, max_size=4))
    wide = dict(obs)
    for each in sorted(insertions, key=lambda each: -each.index):
        wide[each.key] = np.insert(wide[each.key], [each.index] * each.count, 1e4, axis=1)
    expanded = expand_checkpoint(source, insertions)
    for name, value in inference.outputs(source, obs).items():
        np.testing.assert_allclose(inference.outputs(expanded, wide)[name], value, rtol=1e-9, atol=1e-9)
    verify_checkpoints(source, expanded, observations=wide)


def test_the_snow_layout_keeps_the_stock_inputs_as_a_prefix(baseline):
    expanded = expand_checkpoint(baseline)
    assert expanded.observation_size == {"state": 156, "privileged_state": 273}
    for role, size in (("actor", 103), ("critic", 216)):
        key, network = expanded.networks[role]
        kernel = layers(network)[0]["kernel"]
        np.testing.assert_array_equal(kernel[:size], layers(baseline.networks[role][1])[0]["kernel"])
        assert not kernel[size:].any() and not expanded.normaliser.mean[key][size:].any()
        assert (expanded.normaliser.std[key][size:] == 1).all()


def shifted(checkpoint):
    first = layers(checkpoint.value)[0]
    first["kernel"] = np.insert(first["kernel"][:216], [103] * 53 + [216] * 4, 0, axis=0)


def reinitialised(checkpoint):
    layer = layers(checkpoint.policy)[1]
    layer["kernel"] = np.random.default_rng(0).normal(size=layer["kernel"].shape).astype(np.float32)


def non_zero_row(checkpoint):
    layers(checkpoint.policy)[0]["kernel"][155, 0] = 1e-12


def not_a_number(checkpoint):
    layers(checkpoint.value)[0]["kernel"][272, 0] = np.nan


def unpadded_variance(checkpoint):
    checkpoint.normaliser.summed_variance["state"][103:] = 1


def moved_mean(checkpoint):
    checkpoint.normaliser.mean["state"][0] += 1e-3


DAMAGE = {
    shifted: "critic's params/hidden_0/kernel has changed or shifted",
    reinitialised: "actor's .*hidden_1/kernel has changed",
    non_zero_row: "1 of the actor's new rows",
    not_a_number: "NaN",
    unpadded_variance: "would jump",
    moved_mean: "mean of 'state'",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_verification_fails_on(damage, baseline, tmp_path):
    expanded = expand_checkpoint(baseline)
    damage(expanded)
    storage.save(expanded, tmp_path / "damaged")
    with pytest.raises(VerificationError, match=DAMAGE[damage]):
        verify_checkpoints(baseline, storage.load(tmp_path / "damaged"))


def test_verification_fails_on_another_activation_or_parent(baseline):
    expanded = expand_checkpoint(baseline)
    other = baseline.architecture.model_copy(update={"activation": "elu"})
    with pytest.raises(VerificationError, match="activation"):
        verify_checkpoints(baseline, dataclasses.replace(expanded, architecture=other))
    with pytest.raises(VerificationError, match="different checkpoint"):
        verify_checkpoints(dataclasses.replace(baseline, architecture=other), expanded)


@pytest.mark.parametrize("std_eps", [0.0, 0.01])
@pytest.mark.parametrize("mode", ["welford", "ema"])
@pytest.mark.parametrize("route", ["command", "loaded", "in memory"])
def test_statistics_survive_braxs_next_update(route, mode, std_eps, tmp_path):
    _, params, config = brax_agent(mode=mode, std_eps=std_eps)
    step = save_with_brax(tmp_path / "run", params, config)
    if route == "command":
        assert command("expand", step, tmp_path / "wide", "--insert", "state:5:2", "privileged_state:8:4") == 0
        assert command("verify", step, tmp_path / "wide") == 0
        normaliser = jax.tree.map(jax.numpy.asarray, brax_checkpoint.load(tmp_path / "wide")[0])
    else:  # Brax's loader forgets the mode
        normaliser = warmstart.expand_params(brax_checkpoint.load(step) if route == "loaded" else params, 7, 12)[0]
    spread = np.sqrt(1 - std_eps) * np.array([[1.0], [-1.0]] * 50, np.float32)
    batch = {
        key: np.hstack([old, np.tile(spread, WIDER[key] - SIZES[key])]) for key, old in samples(SIZES, 100, 1).items()
    }
    updated = running_statistics.update(normaliser, batch)
    np.testing.assert_allclose(updated.std["state"][5:], 1, atol=1e-5)
    np.testing.assert_allclose(updated.mean["privileged_state"][8:], 0, atol=1e-6)
    unexpanded = running_statistics.update(params[0], samples(SIZES, 100, 1))
    np.testing.assert_allclose(updated.std["state"][:5], unexpanded.std["state"], rtol=1e-5)

    ours = from_brax(normaliser)
    assert ours.is_ema == (mode == "ema" and route == "in memory")
    for name in ("mean", "std", "summed_variance"):
        np.testing.assert_allclose(
            getattr(ours.updated(batch), name)["state"], getattr(updated, name)["state"], 1e-4, 1e-6
        )


def test_a_folder_whose_stds_would_collapse_is_not_verified(tmp_path, capsys):
    _, params, config = brax_agent(mode="ema")
    source = save_with_brax(tmp_path / "source", params, config)
    wide = save_with_brax(tmp_path / "wide", warmstart.expand_params(params, 7, 12), config)
    assert "would collapse" in refusal(capsys, "verify", source, wide)


@pytest.mark.parametrize("length", [2, 3])
def test_params_come_back_in_the_same_form_and_act_the_same(length):
    (narrow, params, _), (wide, _, _) = brax_agent(), brax_agent(WIDER, value_obs_key="privileged_state")
    env = types.SimpleNamespace(observation_size={key: (size,) for key, size in WIDER.items()})
    expanded = warmstart.expand_for_env(params[:length], env)
    assert type(expanded) is tuple and len(expanded) == length and type(expanded[0]) is type(params[0])
    assert jax.tree.map(len, expanded[0].mean) == WIDER and jax.tree.map(len, params[0].mean) == SIZES
    obs = samples(WIDER)
    deviation = warmstart.assert_behaviourally_identical(
        lambda params, obs: narrow.policy_network.apply(*params[:2], obs),
        lambda params, obs: wide.policy_network.apply(*params[:2], obs),
        params,
        expanded,
        {"state": obs["state"][:, :5]},
        obs,
    )
    assert deviation <= 1e-5 and warmstart.added_channel_slice(5, env) == slice(5, 7)
    assert "needs 2 more rows" in warmstart.summarise(params[:length], env)
    assert warmstart.summarise(expanded, env).count("fits") == length - 1


def test_shrinking_and_splitting_a_shared_input_are_refused():
    with pytest.raises(SnowError, match="cannot shrink 'privileged_state' from 8 to 7"):
        warmstart.expand_params(brax_agent()[1], 5, 7)
    with pytest.raises(SnowError, match="both read"):
        warmstart.expand_params(brax_agent(5)[1], 6, 7)
    assert warmstart.expand_params(list(brax_agent(5)[1]), 6, 6)[0].mean.shape == (6,)


@pytest.mark.parametrize("other", [np.array([np.nan, 0]), np.array([0, 2e-5]), np.zeros((2, 1))])
def test_the_assertion_does_not_pass_nan_drift_or_broadcasting(other):
    with pytest.raises(AssertionError):
        warmstart.assert_behaviourally_identical(lambda *_: np.zeros(2), lambda *_: other, None, None, None, None)
