"""The ground against the laws that it is built from."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from snow_rl.config.terrain import BENCHMARK, SNOWS, Snow, Terrain
from snow_rl.evaluation import plate
from snow_rl.robot.body import BODY_WEIGHT
from snow_rl.snow.grid import CELL, Grid
from snow_rl.snow.terrain import Ground

POINTS = np.random.default_rng(0).uniform(-500, 500, (40_000, 2)).astype(np.float32)
TIME = np.arange(plate.STEPS) * 0.02
survey = jax.jit(Ground.column)


@pytest.fixture(scope="module")
def bevameter():
    return plate.bevameter()


@pytest.fixture(scope="module")
def pressing(bevameter):
    return plate.pressing(bevameter)


def work(curve):
    return np.diff(curve["sinkage"]) * curve["load"].rolling(2).mean().to_numpy()[1:]


def test_a_plate_follows_bekkers_curve(pressing):
    yielding = pressing.query("loading and load > 20 and sinkage < limit - 0.003")
    assert yielding.groupby(["snow", "layer"]).ngroups == 6
    np.testing.assert_allclose(yielding["load"], yielding["bekker"], rtol=0.05)


@pytest.mark.parametrize(("snow", "sinkage"), [("us", 0.255), ("harrison", 0.245), ("sweden", 0.236)])
def test_one_foot_sinks_as_far_as_the_published_constants_say(pressing, snow, sinkage):
    curve = pressing.query(f"snow == '{snow}' and layer == 'bottomless' and loading")
    assert np.interp(BODY_WEIGHT, curve["load"], curve["sinkage"]) == pytest.approx(sinkage, rel=0.02)


def test_a_finite_layer_stops_the_plate_at_the_compaction_limit(pressing):
    deepest = pressing.query("layer == 'finite'").groupby("snow")["sinkage"].max()
    np.testing.assert_allclose(deepest, 0.198 * (1 - 200 / 500), atol=1e-3)


def test_shear_follows_mohr_coulomb(bevameter):
    shearing = plate.shearing(bevameter)
    np.testing.assert_allclose(shearing["drag"], shearing["theory"], rtol=0.1)


def test_a_load_cycle_returns_next_to_nothing(pressing):
    for _, curve in pressing.groupby(["snow", "layer"]):
        steps = work(curve)
        assert -steps[steps < 0].sum() < 0.08 * steps[steps > 0].sum()


@given(st.lists(st.floats(-5, 500), min_size=12, max_size=12), st.sampled_from(list(SNOWS)), st.floats(0.05, 0.9))
def test_no_load_history_gets_energy_out_of_snow(bevameter, loads, snow, depth):
    terrain = Terrain(depth=depth, snow=snow, depth_variation=0)
    curve = bevameter(terrain, np.interp(TIME, np.arange(13), [0, *loads]))
    assert np.cumsum(work(curve)).min() > -0.05


def test_a_footprint_stays_and_bears_load_again(bevameter):
    load = np.interp(TIME, [0, 3, 3.5, 4, 5.2, 5.5, 8, 10, 12], [0, 300, 300, -5, -5, 3, 3, 200, 200])
    sinkage = bevameter(plate.level_layer(SNOWS["us"], "bottomless"), load)["sinkage"]
    first, lifted, lightly, again = sinkage[170], sinkage[260:290].min(), sinkage[399], sinkage.iloc[-1]
    assert lifted < 0 and first > 0.2
    assert lightly == pytest.approx(first, abs=0.015) and again == pytest.approx(first, abs=0.01)


@pytest.mark.parametrize("crust", [(0, 0), (0.5, 0.5)])
def test_a_lifted_sole_leaves_the_snow_under_its_path_untouched(bevameter, crust):
    load = np.interp(TIME, [0, 2, 2.5, 3, 4.2, 4.3, 7, 12], [0, 300, 300, -5, -5, 0, 0, 30])
    terrain = Terrain(depth=0.25, depth_variation=0, crust=crust)
    sinkage = bevameter(terrain, load, 0.5 * ((TIME > 5) & (TIME < 6.5)))["sinkage"]
    assert sinkage[120] > 0.14 and sinkage[250:325].max() < 0
    assert -0.001 < sinkage.iloc[-1] < (0.002 if any(crust) else 0.07)  # 30 N presses fresh snow 57 mm


def test_a_crust_holds_until_its_breaking_load(bevameter):
    curve = bevameter(Terrain(depth=0.25, depth_variation=0, crust=(1, 1)), np.linspace(0, 400, plate.STEPS))
    assert curve["sinkage"][np.linspace(0, 400, plate.STEPS) < 0.98 * BODY_WEIGHT].max() < 0.002
    assert curve["sinkage"].iloc[-1] == pytest.approx(0.15, abs=0.002)


@pytest.mark.parametrize(("terrain", "friction"), [(Terrain(depth=0.04, ice_share=1), 0.1), (Terrain(depth=0), 0.6)])
def test_bare_ground_has_its_own_friction(bevameter, terrain, friction):
    drag = bevameter(terrain, 200 * np.clip(TIME, 0, 1), plate.DRAG_SPEED * (TIME > 6))["drag"][-200:].mean()
    assert drag == pytest.approx(200 * friction, rel=0.15)  # MuJoCo's sliding contact alone loses a tenth


def test_both_back_ends_press_and_drag_alike(bevameter):
    terrain, load, speed = Terrain(depth=0.35), 350 * np.clip(TIME / 5, 0, 1), plate.DRAG_SPEED * (TIME > 6)
    native, mjx = (run(terrain, load, speed) for run in (bevameter, plate.bevameter("mjx")))
    np.testing.assert_allclose(native["sinkage"], mjx["sinkage"], atol=0.005)
    assert native["drag"][-250:].mean() == pytest.approx(mjx["drag"][-250:].mean(), rel=0.1)


def test_depth_varies_by_thirty_percent_over_a_stride():
    ground = Ground.of(BENCHMARK["deep"], seed=1)
    depth = survey(ground, POINTS).depth / 0.198
    assert 0.7 <= depth.min() < 0.71 and 1.29 < depth.max() <= 1.3 + 1e-6
    assert depth.mean() == pytest.approx(1, abs=0.01) and depth.std() == pytest.approx(0.3 / 3**0.5, rel=0.07)
    near, far = (np.corrcoef(depth, survey(ground, POINTS + shift).depth)[0, 1] for shift in (0.03, 3.0))
    assert near > 0.95 and abs(far) < 0.03
    assert abs(np.corrcoef(depth, survey(Ground.of(BENCHMARK["deep"], seed=2), POINTS).depth)[0, 1]) < 0.03


def test_the_benchmark_has_its_stated_shares():
    ice, crust, hazard = (survey(Ground.of(BENCHMARK[name], 5), POINTS) for name in ("ice", "crust", "hazard"))
    assert ice.icy.mean() == pytest.approx(0.3, abs=0.015) and not ice.depth[ice.icy].any()
    np.testing.assert_allclose(np.array([crust.crust.min(), crust.crust.max()]) / BODY_WEIGHT, [0.6, 1.6], atol=0.01)
    hollow = hazard.hollow > 0
    for kind in (hazard.icy, hollow, (hazard.crust > 0) & ~hollow):
        assert kind.mean() == pytest.approx(0.05, abs=0.005)
        assert hazard.depth[kind].mean() == pytest.approx(0.1, abs=0.003)  # they look like the rest
    assert 0.15 <= hazard.hollow[hollow].min() < hazard.hollow.max() <= 0.3 and hazard.crust[hollow].all()


def test_the_benchmark_is_the_one_that_was_fixed():
    stated = {name: terrain.model_dump(exclude_defaults=True) for name, terrain in BENCHMARK.items()}
    assert {each.pop("depth_variation") for each in stated.values()} == {0.3}
    assert stated == {
        "flat": {"depth": 0},
        "shallow": {"depth": 0.071},
        "deep": {"depth": 0.198},
        "powder": {"depth": 0.35, "density": 150},
        "ice": {"depth": 0.04, "ice_share": 0.3},
        "crust": {"depth": 0.25, "crust": (0.6, 1.6)},
        "hazard": {"depth": 0.1, "hazard_share": 0.15},
    }
    us = Snow(n=1.6, kc=4.37, kphi=196.72, cohesion=1.03, friction_angle=19.7)
    assert Terrain(depth=0) == Terrain(depth=0, density=200, depth_variation=0.3, snow=us)


@given(st.integers(-400, 400), st.integers(-400, 400))
def test_a_grid_remembers_a_place_until_it_forgets(x, y):
    here = (jnp.array([x, y]) + 0.5) * CELL
    grid = Grid.empty(8, 1).raise_to(here, jnp.array([3.0]))
    assert grid.read(here) == 3 == grid.forget(False).read(here)
    assert grid.read(here + 8 * CELL) == grid.read(here + CELL) == grid.forget(True).read(here) == 0


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9)), min_size=8, max_size=8))
def test_a_cell_keeps_the_deepest_of_the_marks_that_share_it(marks):
    cells, depths = np.array(marks).T
    xy = CELL * (np.stack([cells, 0 * cells], axis=1) + 0.5)
    stale = Grid.empty(8, 1).raise_to(xy, jnp.full((8, 1), 99.0)).forget(True)
    grid = stale.raise_to(xy[:4], 1.0 * depths[:4, None]).raise_to(xy[4:], 1.0 * depths[4:, None])
    assert grid.read(xy)[:, 0].tolist() == [depths[cells == cell].max() for cell in cells]
