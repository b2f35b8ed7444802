"""The snow task through Gymnasium's and Playground's interfaces."""

import warnings

import gymnasium
import jax
import numpy as np
import pytest
import snow_rl.envs  # noqa: F401
from gymnasium.utils.env_checker import check_env
from mujoco_playground import registry, wrapper
from snow_rl.checkpoint import storage
from snow_rl.errors import SnowError
from snow_rl.evaluation.play import g1_policy
from snow_rl.snow.contact import no_footprints

CRITIC = "privileged_state"


@pytest.fixture(scope="module")
def policy():
    return g1_policy(storage.load("reference-snow"))


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    path = tmp_path_factory.mktemp("envs") / "short.yaml"
    path.write_text("finetune: {simulation: {episode_length: 120, push_interval: null}, sensors: {failure_share: 0}}")
    return {"terrain": "shallow", "configfile": str(path)}


def test_the_single_environment_passes_gymnasiums_checker(short):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*symmetric and normalized")  # an action is half a radian of a joint's range
        warnings.filterwarnings("ignore", category=DeprecationWarning)
        check_env(gymnasium.make("SnowG1-v0", **short).unwrapped)


def test_a_fall_terminates_and_a_time_out_truncates(short, policy):
    env = gymnasium.make("SnowG1-v0", **short)

    def episode(act):
        obs, steps, ends = env.reset(seed=1)[0], 0, [False]
        while not any(ends):
            obs, _, *ends, info = env.step(act(obs))
            steps += 1
        assert obs.shape == (156,) and info[CRITIC].shape == (273,)
        return steps, ends

    assert episode(policy) == (120, [False, True])
    steps, ends = episode(lambda obs: np.ones(29))
    assert steps < 120 and ends == [True, False]
    with pytest.raises(SnowError, match="not finite"):
        env.step(np.full(29, np.nan))


def test_the_vector_restarts_in_the_same_step_and_repeats_by_its_seed(short):
    """With one environment, so that it can be held to the single one."""
    envs, env = gymnasium.make_vec("SnowG1-v0", num_envs=1, **short), gymnasium.make("SnowG1-v0", **short)

    def walk(seed):
        envs.reset(seed=seed)
        return [envs.step(np.ones((1, 29))) for _ in range(100)]

    first, other, again = walk(3), walk(4), walk(3)
    assert gymnasium.utils.env_checker.data_equivalence(first, again, exact=True)
    assert not np.allclose(first[0][0], other[0][0])
    env.reset(seed=3)
    end = next(step for step, found in enumerate(first) if found[2].item())
    last, *_, last_info = [env.step(np.ones(29)) for _ in range(end + 1)][-1]
    obs, *_, info = first[end]
    np.testing.assert_array_equal(info["final_obs"][0], last)
    np.testing.assert_array_equal(info["final_info"][CRITIC][0], last_info[CRITIC])
    np.testing.assert_array_equal(info[CRITIC][:, :103], obs[:, :103])
    assert obs in envs.observation_space and not np.allclose(obs[0], last) and "final_obs" not in first[end + 1][4]


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"terrain": "depe"}, "did you mean 'deep'"),
        ({"terrain": {"deep": -1}}, "weights"),
        ({"course": "crossing", "terrain": "deep"}, "crevasse"),
        ({"robot": "reel"}, "'ideal' or 'real'"),
    ],
)
def test_a_faulty_choice_is_named(choice, cause):
    with pytest.raises(SnowError, match=cause):
        gymnasium.make("SnowG1-v0", **choice)


def test_a_course_sets_the_robot_the_length_and_the_terrain():
    task = registry.load("G1JoystickSnow", config_overrides={"course": "crossing", "robot": "ideal"}).task
    assert (task.settings.robot, task.episode_length) == ("ideal", 500)
    assert task.draw_ground(jax.random.PRNGKey(0), 1.0).crevasse_width == 1


def test_playgrounds_auto_reset_leaks_nothing(short, policy):
    env = registry.load("G1JoystickSnow", config_overrides=short)
    wrapped = wrapper.wrap_for_brax_training(env, episode_length=30)
    first, step = jax.jit(wrapped.reset)(jax.random.split(jax.random.PRNGKey(0), 2)), jax.jit(wrapped.step)
    states = [first]
    for _ in range(31):
        states.append(step(states[-1], policy(states[-1].obs["state"])))
    walked, restarted = states[29].data.memory, states[30]
    assert walked.footprints.values.max() > 0.01 and walked.belief_map.values.any() and restarted.done.all()
    jax.tree.map(np.testing.assert_array_equal, restarted.data, first.data)
    np.testing.assert_array_equal(restarted.data.memory.footprints.values[0], no_footprints().values)
    assert not np.array_equal(states[31].obs["state"], states[1].obs["state"])  # the noise is new
    assert env.observation_size == {"state": (156,), CRITIC: (273,)} and env.n_substeps == 3
