"""Layered and sloping snow, through the simulator."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from snow_rl.config.layer import Layer
from snow_rl.config.terrain import FIELD, SNOWS, Terrain
from snow_rl.evaluation import plate
from snow_rl.evaluation.play import episode_keys
from snow_rl.physics import make_data, make_physics
from snow_rl.robot import body
from snow_rl.snow import constants as c
from snow_rl.snow import instances, rig
from snow_rl.snow.contact import SnowContact, no_footprints
from snow_rl.snow.layers import Layers, tabulated
from snow_rl.snow.sounding import sound, typical
from snow_rl.snow.terrain import Ground

STACKS = st.lists(st.builds(Layer, thickness=st.floats(0.01, 0.4), hardness=st.floats(1, 6)), min_size=1, max_size=4)


def layers(*pairs):
    return Terrain(layers=[Layer(thickness=thickness, hardness=hardness) for thickness, hardness in pairs])


@jax.jit
def _sinkage(table, pressure):
    return Layers.of(*table).sinkage(pressure)


def sinkage(stack, pressure=c.BOOT_PRESSURE):
    return _sinkage(tabulated([stack]), pressure).item()


@given(STACKS, st.floats(1e3, 1e5))
def test_more_load_sinks_further_and_splitting_a_layer_changes_nothing(stack, pressure):
    assert (
        0 <= sinkage(stack, pressure) <= sinkage(stack, 1.5 * pressure) + 1e-6 < sum(each.thickness for each in stack)
    )
    halves = [half for each in stack for half in [each.model_copy(update={"thickness": each.thickness / 2})] * 2]
    assert sinkage(halves, pressure) == pytest.approx(sinkage(stack, pressure), abs=1e-3)


@pytest.fixture(scope="module")
def bevameter():
    return plate.bevameter()


def plate_sinkage(bevameter, terrain):
    """Under a boot's pressure, which is applied slowly."""
    load = c.BOOT_PRESSURE * body.SOLE_AREA * np.minimum(np.linspace(0, 1.1, plate.STEPS), 1)
    return bevameter(typical(terrain), load)["sinkage"].iloc[-1]


@pytest.mark.parametrize(
    "terrain", [FIELD["slab"], layers((0.2, "F"), (0.2, "4F"), (0.4, "P")), layers((0.1, "P"), (0.6, "F"), (0.3, "1F"))]
)
def test_a_plate_sinks_as_far_as_the_terrain_command_says(bevameter, terrain):
    expected = sound([terrain])[0].boot_penetration
    assert expected > 0.1 and plate_sinkage(bevameter, terrain) == pytest.approx(expected, rel=0.05)


def test_a_slab_carries_a_foot_until_it_breaks_and_the_footprint_stays(bevameter):
    terrain = layers((0.05, "K"), (0.5, "F"))
    breaks_at = sound([terrain])[0].load[0]
    shares = np.interp(np.arange(plate.STEPS), [0, 100, 200, 300, 400, 500], [0, 0.9, 0.9, 1.2, 1.2, 0.02])
    found = bevameter(terrain, breaks_at * shares)["sinkage"]
    assert found[200] < 0.01 and found[400] > 0.1 and found.iloc[-1] > found[400] - 0.02


@pytest.fixture(scope="module")
def slide():
    """How fast a free plate of 30 kg is sliding after two seconds."""
    spec, legs = mujoco.MjSpec.from_string(plate.XML), [rig.Leg("sole")]
    spec.geom("sole").mass = 30
    bodies = rig.fit_for_snow(spec, legs)
    model = spec.compile()
    model.dof_damping[:2] = 0
    physics = make_physics("native", model, [model.body(name).id for name in bodies])
    contact = SnowContact(physics, legs)

    @jax.jit
    def speed(ground):
        data = make_data(physics, jnp.zeros(3), jnp.zeros(3))
        friction = contact.firm.friction(data)
        data, springs, _ = contact.start(data, ground)

        def step(carry, _):
            return contact.step(*carry, ground, friction, 10)[:3], None

        return jax.lax.scan(step, (data, springs, no_footprints()), length=100)[0][0].qvel[0]

    return speed


@pytest.mark.parametrize("snow", SNOWS)
def test_a_loaded_plate_holds_or_slides_at_mohr_coulombs_angle(slide, snow):
    phi, cohesion = np.radians(SNOWS[snow].friction_angle), 1e3 * SNOWS[snow].cohesion * body.SOLE_AREA
    critical = np.degrees(phi + np.arcsin(cohesion * np.cos(phi) / (30 * body.GRAVITY)))
    below, above = (
        slide(Ground.of(Terrain(depth=0.003, depth_variation=0, snow=snow, slope=critical + change)))
        for change in (-2, 2)
    )
    assert abs(below) < 0.05 and above > 0.3


def test_the_field_terrains_are_drawn_as_the_benchmark_says():
    keys = episode_keys(0, 40)
    drawn = instances.held_out([FIELD["layered"]] * 40, keys)
    assert {len(each.layers) for each in drawn} == {2, 3, 4, 5, 6} and max(
        sinkage(each.layers) for each in drawn
    ) <= 0.3
    assert 0 <= min(each.slope[0] for each in drawn) < 2 < 8 < max(each.slope[0] for each in drawn) <= 10
    assert drawn[7] == instances.held_out([FIELD["layered"]], keys[7:8], first=7)[0]
    glaciers = Ground.stacked(instances.held_out([FIELD["glacier"]] * 40, keys))
    bears = glaciers.bridge / body.BODY_WEIGHT
    assert (abs(bears[::2] - 5) <= 1).all() and (abs(bears[1::2] - 0.55) <= 0.25).all()
    assert (abs(glaciers.crevasse_distance - 2.5) <= 0.5).all()
