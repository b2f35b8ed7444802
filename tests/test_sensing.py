"""The map, the estimator and the reserve, each alone, on readings whose truth is known."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from snow_rl.robot.body import BEARING_CAP, BODY_WEIGHT, SOLE_AREA
from snow_rl.sensing import belief, estimator, perception
from snow_rl.sensing.belief import Belief, Evidence, Properties
from snow_rl.sensing.readings import Radar, Reading
from snow_rl.sensing.reserve import bilateral_reserve
from snow_rl.snow.grid import CELL

HERE = np.full(2, CELL / 2, np.float32)
fuse, update = jax.jit(belief.fuse), jax.jit(estimator.update)


def depths(places, values, stds):
    value, precision = np.zeros((2, len(values), 4), np.float32)
    value[:, 0], precision[:, 0] = values, np.array(stds, float) ** -2
    return Evidence(np.array(places, np.float32), value, precision)


def believed_depth(*evidence):
    belief_map = belief.blank_map()
    for each in evidence:
        belief_map = fuse(belief_map, each)
    found = belief.believe(belief_map, HERE)
    return float(found.mean.depth), float(np.sqrt(found.std.depth**2 - (0.025 * found.mean.depth) ** 2))


def test_one_reading_is_kalmans_update():
    assert believed_depth() == pytest.approx((0.13, 0.12))
    # As sure as the prior, so it moves the mean halfway and halves the variance.
    assert believed_depth(depths([HERE], [0.33], [0.12])) == pytest.approx((0.23, 0.12 / 2**0.5))


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_an_empty_reading_leaves_an_echo_in_the_same_cell(order):
    both = depths([HERE, HERE], np.array([0.33, 0])[order], np.array([0.12, np.inf])[order])
    assert believed_depth(both) == pytest.approx((0.23, 0.12 / 2**0.5))


@given(st.integers(0, 1000))
def test_readings_that_overlap_count_as_they_would_one_by_one(seed):
    random = np.random.default_rng(seed)
    places = HERE + CELL * random.integers(-1, 2, (6, 2))
    readings = depths(places, random.uniform(0, 0.5, 6), random.uniform(0.02, 0.2, 6))
    in_turn = [jax.tree.map(lambda leaf, row=row: leaf[row, None], readings) for row in random.permutation(6)]
    assert believed_depth(readings) == pytest.approx(believed_depth(*in_turn), rel=1e-4)


def test_a_cell_never_grows_too_sure_to_follow_a_change():
    old, new = (depths([HERE], [depth], [0.016]) for depth in (0.1, 0.2))
    assert believed_depth(*[old] * 200) == pytest.approx((0.1, 0.006), abs=1e-4)
    assert believed_depth(*[old] * 200, *[new] * 30)[0] > 0.195


def sure_of(depth, travel, crust=0.0, ice=0.0):
    mean, std = Properties(depth, travel, crust, ice), Properties(*belief.SETTLED_STD)
    return jax.tree.map(lambda value: jnp.full(2, value), Belief(mean, std))


def reading(load, sinkage, speed=0.0, received=(True, True)):
    spikes, echo = np.ones((2, 4), np.float32), np.full((2, 4), 0.3, np.float32)
    position = np.stack([HERE, HERE + 0.5])
    radar = Radar(np.repeat(position[:, None], 4, axis=1), echo, 0 * echo, 0 * echo + 200, 0 * echo, 0 * echo)
    velocity = np.array([[speed, 0]] * 2, np.float32)
    return Reading(spikes * load / 4, spikes * sinkage, velocity, position, radar, np.array(received))


def trusted(now):
    touch = estimator.Touch.start()
    for _ in range(estimator.MOST_TRUST):
        touch = update(touch, now, sure_of(0, 0))
    return touch


def pressed(modulus, under):
    touch = trusted(reading(0, 0))
    for sinkage in np.arange(0.01, 0.2, 0.01):
        touch = update(touch, reading(SOLE_AREA * modulus * sinkage**1.6, sinkage), under)
    return touch


@pytest.mark.parametrize("modulus", [1.5e5, 5e5])
def test_pressing_into_fresh_snow_finds_its_stiffness(modulus):
    touch = pressed(modulus, sure_of(depth=0.5, travel=0.3))
    np.testing.assert_allclose(np.exp(touch.log_modulus), modulus, rtol=0.02)
    np.testing.assert_allclose(touch.sinkage_rate, 0.5, rtol=1e-4)


def test_the_firm_layer_is_not_taken_for_stiff_snow():
    assert (pressed(5e5, sure_of(depth=0.05, travel=0.03)).log_modulus == estimator.PRIOR_LOG_MODULUS).all()


def test_a_dropped_sample_changes_nothing_for_that_foot():
    first = trusted(reading(0, 0))
    touch, belief_map = perception.perceive(first, belief.blank_map(), reading(300, 0.1, received=(False, True)))
    assert touch.load.tolist() == [0, 300]
    np.testing.assert_allclose(belief.believe(belief_map, touch.position).depth, [0.13, 0.3], atol=1e-3)


def test_the_snow_inputs_are_zero_from_a_crampons_third_miss_until_it_is_back():
    touch, live = estimator.Touch.start(), []
    inputs = jax.jit(lambda touch: perception.snow_inputs(touch, belief.blank_map(), jnp.zeros(2)))
    for arrives in [1, 1, 1, 1, 0, 0, 0, 0, 1, 1]:
        touch = update(touch, reading(100, 0.1, received=(True, bool(arrives))), sure_of(0.2, 0.1))
        live.append(int(inputs(touch).any()))
    assert live == [0, 1, 1, 1, 1, 1, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("now", "crust", "learnt"),
    [
        (reading(0, 0), 0, {}),
        (reading(300, 0.06), 0, {"travel": 0.06, "crust": 0}),
        (reading(300, 0), 200, {"crust": 300}),
        (reading(150, 0), 200, {}),
        (reading(150, 0, speed=0.6), 200, {"ice": 1}),
    ],
)
def test_what_a_touch_says_about_the_ground(now, crust, learnt):
    under = sure_of(depth=0.2, travel=0.12, crust=crust)
    evidence = estimator.touch_evidence(update(trusted(now), now, under), under)
    properties = zip(Properties._fields, evidence.value[0], evidence.precision[0], strict=True)
    assert {name: float(value) for name, value, precision in properties if precision} == pytest.approx(learnt)


@pytest.mark.parametrize(
    ("ground", "bearing", "gives_way"),
    [
        (sure_of(depth=0.1, travel=0.06), BEARING_CAP, 0),
        (sure_of(depth=0.4, travel=0.28), SOLE_AREA * np.exp(12.5) * 0.2**1.6, 1),
        (sure_of(depth=0.1, travel=0.3), 0, 1),
        (sure_of(depth=0.4, travel=0.28, crust=1.5 * BODY_WEIGHT), 1.5 * BODY_WEIGHT, 0),
        (sure_of(depth=0.1, travel=0.06, crust=0.5 * BODY_WEIGHT), 0.5 * BODY_WEIGHT, 1),
    ],
)
def test_bearing_of_firm_soft_hollow_and_crusted_ground(ground, bearing, gives_way):
    found = ground.bearing(jnp.float32(12.5), jnp.float32(0.05))
    np.testing.assert_allclose(found.mean, bearing, atol=0.5)
    np.testing.assert_allclose(found.p_gives_way, gives_way, atol=1e-3)


def test_the_reserve_by_hand():
    foot = {"bearing": [300.0, 600], "bearing_sigma": [20.0, 50], "load": [320.0, 10], "sinkage": [0.1, 0.02]}
    found = bilateral_reserve({name: jnp.array(values) for name, values in foot.items()})
    assert found.pop("reserve").tolist() == [-60, 490]
    expected = {"total": 430, "sinkage_difference": 0.08, "transfer_rate": 490 / 0.2}
    assert jax.tree.map(float, found) == pytest.approx(expected)
