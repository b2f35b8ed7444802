"""The G1 joystick task on snow, with the sensed channels after the stock ones."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from snow_rl import noise
from snow_rl.config.terrain import BENCHMARK, Terrain
from snow_rl.config.training import Sensors, Simulation
from snow_rl.physics import Data
from snow_rl.robot import body
from snow_rl.robot.heading import commanded_velocity
from snow_rl.robot.kinematics import composed, levelling
from snow_rl.robot.model import g1_spec
from snow_rl.robot.step import SnowRecord, Step
from snow_rl.sensing import belief, crampon, estimator, layout, perception
from snow_rl.sensing.readings import Crampon
from snow_rl.snow import instances, rig
from snow_rl.snow.contact import Feet, SnowContact, Springs, Substep, no_footprints
from snow_rl.snow.grid import Grid
from snow_rl.snow.terrain import Ground
from snow_rl.symmetry import Mirror, Reflection
from snow_rl.tasks import coaching, crevasses
from snow_rl.tasks.flat import STOCK, FlatG1
from snow_rl.tasks.interface import State
from snow_rl.tasks.robots import RealRobot
from snow_rl.tasks.streams import Noise, Stream

LEGS = [rig.Leg(sole, shin) for sole, shin in zip(body.SOLE_GEOMS, body.SHIN_BODIES, strict=True)]
EVEN_MIX = tuple((terrain, 1.0) for terrain in BENCHMARK.values())
TRAINING_SIZES = 0.5, 1.2  # times a terrain's own depth and slope, at full difficulty
STANCE_REACH = 0.15  # m from under the pelvis to a sole's farthest corner
HELD_OUT = np.uint32(2**31)  # set in evaluation's terrain seeds, and never in training's
STUCK_HEIGHT = 0.15  # of the pelvis above the surface: the hips are in the snow
SWING_DOUBLES_AT = 0.3  # m of sinkage
STANDING_LOAD = 0.1 * body.BODY_WEIGHT


class Memory(struct.PyTreeNode):
    footprints: Grid
    belief_map: Grid


class Snowing(struct.PyTreeNode):
    """What an episode on snow carries in info["snow"]."""

    ground: Ground
    floor_friction: jax.Array
    springs: Springs
    feet: Feet
    touch: estimator.Touch
    lifetime: jax.Array  # of the crampons, in steps


class SnowG1(FlatG1):
    held_bodies: tuple[str, ...] = ()  # on which something other than snow pushes

    def __init__(
        self,
        terrains: Sequence[tuple[Terrain, float]] = EVEN_MIX,
        backend: str = "native",
        settings: Simulation = STOCK,
        command: Sequence[float] | None = None,
        blanked: Sequence[str] = (),
        sensors: Sensors = crampon.NOMINAL,
        still_arms: bool = False,
    ) -> None:
        """`reset` draws one of `terrains` by its weight. The `blanked` blocks are idle inputs of the actor.

        With all of them, the real robot is a stock G1, whose odometry has no crampon either.
        """
        spec = g1_spec()
        loaded_bodies = [*rig.fit_for_snow(spec, LEGS), *self.held_bodies]
        super().__init__(backend, settings, command, still_arms, spec, loaded_bodies)
        self.sensors, self._is_blind = sensors, set(blanked) == set(layout.BLOCKS)
        self.contact = SnowContact(self.physics, LEGS)
        terrains = instances.for_training(terrains)
        self._grounds = Ground.stacked([terrain for terrain, _ in terrains])
        self._weights = np.array([weight for _, weight in terrains], np.float32)
        unseen = [row for block in blanked for row in layout.block_rows(layout.ACTOR_KEY, block)]
        unseen += self.idle.inputs.get(layout.ACTOR_KEY, ())
        self.idle = self.idle._replace(inputs={**self.idle.inputs, layout.ACTOR_KEY: tuple(unseen)})
        self.observation_size = dict(layout.SNOW_SIZES)
        assert self.mirror
        reflections = {
            key: Reflection.joined([stock, Reflection(*layout.mirror_image(layout.ADDED[key]))])
            for key, stock in self.mirror.observations.items()
        }
        self.mirror = Mirror(reflections, self.mirror.action)

    def reset(self, key: jax.Array, difficulty: jax.Array | float = 1.0) -> State:
        return self.reset_on(key, self.draw_ground(jax.random.fold_in(key, Stream.TRAINING_GROUND), difficulty))

    def draw_ground(self, key: jax.Array, difficulty: jax.Array | float) -> Ground:
        kind_key, seed_key, size_key = jax.random.split(key, 3)
        kind = jax.random.choice(kind_key, len(self._weights), p=self._weights / self._weights.sum())
        ground = jax.tree.map(lambda each: jnp.asarray(each)[kind], self._grounds)
        depth, slope, distance = jax.random.uniform(size_key, (3,))
        return ground.replace(
            seed=jax.random.bits(seed_key) & ~HELD_OUT,
            depth=ground.depth * difficulty * noise.between(TRAINING_SIZES, depth),
            slope=ground.slope * difficulty * noise.between(TRAINING_SIZES, slope),
            crevasse_distance=crevasses.nearer(ground.crevasse_distance, distance),
            ice_share=ground.ice_share * difficulty,
            hazard_share=ground.hazard_share * difficulty,
        )

    def reset_on(self, key: jax.Array, ground: Ground) -> State:
        data, info = self.draw_start(key)
        data, ground = _upright(data, ground), ground.replace(start=data.qpos[:2])
        floor_friction = self.contact.firm.friction(data)
        data, springs, feet = self.contact.start(data, ground)
        snow = Snowing(ground, floor_friction, springs, feet, estimator.Touch.start(), self._lifetime(info["seed"]))
        # No crampon is trusted yet, so the map stays as Task.forget leaves it.
        info, _ = self._sense(data, info, snow, belief.blank_map())
        if self.command is None:
            info["command"] = self.draw_command(info)
        no_load = jnp.zeros((1, len(LEGS)))
        info["gauges"] = self.gauges(data, Substep(data.qvel[None], data.actuator_force[None], no_load, no_load))
        state = self.first_state(self._above_ground(data, feet), info, self.readout.feet_on_floor(data))
        return self._with_snow(state, data, Memory(no_footprints(), belief.blank_map()))

    def step(self, state: State, action: jax.Array) -> State:
        before, info = self.actuate(state, action)
        snow, memory = info["snow"], state.memory
        data, springs, footprints, feet, substeps = self.contact.step(
            before,
            snow.springs,
            memory.footprints,
            snow.ground,
            snow.floor_friction,
            self.substeps,
            self.robot.drive(before, info),
        )
        info, belief_map = self._sense(data, info, snow.replace(springs=springs, feet=feet), memory.belief_map)
        info["gauges"] = self.gauges(before, substeps)

        contact = self.readout.feet_on_floor(data) | (feet.spike_force.sum(axis=1) > STANDING_LOAD)
        done = self.readout.has_fallen(data) | (data.qpos[2] < feet.under.depth.mean() + STUCK_HEIGHT)
        state = self.score(self._above_ground(data, feet), info, action, contact, done)
        return self._with_snow(state, data, Memory(footprints, belief_map))

    def gauges(self, before: Data, substeps: Substep) -> dict[str, jax.Array]:
        """What is measured over a step's substeps, into info["gauges"]. Only scores have a use for any."""
        return {}

    def record(
        self,
        data: Data,
        info: dict[str, Any],
        action: jax.Array,
        contact: jax.Array,
        landed: jax.Array,
        fell: jax.Array,
    ) -> Step:
        step, feet = super().record(data, info, action, contact, landed, fell), info["snow"].feet
        slip = jnp.linalg.norm(feet.sole.velocity[:, :2], axis=1)
        snow = SnowRecord(feet.under.depth, feet.penetration.mean(axis=1), feet.under.bearing, feet.under.icy)
        command = crevasses.safe_command(step.command, data, info["snow"].ground)
        return dataclasses.replace(step, command=command, feet=dataclasses.replace(step.feet, slip=slip), snow=snow)

    def draw_command(self, info: dict[str, Any], must_go_forward: jax.Array | bool = False) -> jax.Array:
        """The radar looks only ahead, so that is the way to meet a crevasse."""
        return super().draw_command(info, "snow" in info and info["snow"].ground.crevasse_width > 0)

    def forget(self, memory: Memory, wanted: jax.Array) -> Memory:
        return Memory(memory.footprints.forget(wanted), memory.belief_map.forget(wanted))

    def _lifetime(self, seed: jax.Array) -> jax.Array:
        """Half of the crampons that fail never work."""
        chance, when = noise.uniform(noise.stream(seed, Noise.FAILURE), 2)
        return jnp.where(jnp.abs(chance) < self.sensors.failure_share, when * self.episode_length, jnp.inf)

    def raw_reading(self, info: dict[str, Any], snow: Snowing) -> Crampon:
        measured = crampon.measure(noise.stream(info["seed"], Noise.CRAMPON), snow.feet, snow.ground, self.sensors)
        return measured.kept(jnp.full(len(LEGS), info["elapsed"] < snow.lifetime), jnp.nan)

    def _sense(self, data: Data, info: dict[str, Any], snow: Snowing, belief_map: Grid) -> tuple[dict[str, Any], Grid]:
        raw = self.raw_reading(info, snow)
        if isinstance(self.robot, RealRobot):
            info, reading = self.robot.sense_with(raw, data, info, is_trusted=not self._is_blind)
        else:
            reading = crampon.placed_ideally(noise.stream(info["seed"], Noise.PLACE), raw, snow.feet, self.sensors)
        touch, belief_map = perception.perceive(snow.touch, belief_map, reading)
        return info | {"snow": snow.replace(touch=touch)}, belief_map

    def _above_ground(self, data: Data, feet: Feet) -> Data:
        """The stock terms read world heights. Give them heights above the level that each foot would stand at."""
        sinkage, sites = feet.under.standing_sinkage, self.readout.foot_sites
        level = feet.under.depth - sinkage
        # Shrinking a foot's height raises the swing that `feet_phase` asks for.
        lift = (data.site_xpos[sites, 2] - level) / (1 + sinkage / SWING_DOUBLES_AT)
        return data.replace(qpos=data.qpos.at[2].add(-level.mean()), site_xpos=data.site_xpos.at[sites, 2].set(lift))

    def _with_snow(self, state: State, data: Data, memory: Memory) -> State:
        snow, orientation = state.info["snow"], self.robot.orientation(data, state.info)
        travel = commanded_velocity(orientation, state.info["command"])
        sensed = perception.snow_inputs(snow.touch, memory.belief_map, travel)
        under = snow.feet.under
        truth = {"truth": {"depth": perception.full_depth(under.depth, under.travel), "bearing": under.bearing}}
        added = {
            layout.ACTOR_KEY: sensed,
            layout.CRITIC_KEY: jnp.concatenate([sensed, perception.pack(truth, layout.TRUTH)]),
        }
        obs = {key: jnp.concatenate([stock, added[key]]) for key, stock in state.obs.items()}
        return state.replace(data=data, obs=obs, memory=memory)


def _upright(data: Data, ground: Ground) -> Data:
    """From standing square to the ground to standing against gravity, with the uphill foot still clear."""
    leaning = levelling(-ground.gravity / body.GRAVITY) * np.array([1, -1, -1, -1], np.float32)
    height = data.qpos[2] * jnp.cos(ground.slope) + STANCE_REACH * jnp.sin(ground.slope)
    return data.replace(qpos=data.qpos.at[2].set(height).at[3:7].set(composed(leaning, data.orientation)))


class HarnessedSnowG1(SnowG1):
    """Pretraining's harness, for a policy that starts on snow with random weights."""

    held_bodies = (body.PELVIS,)

    def reset(self, key: jax.Array, difficulty: jax.Array | float = 1.0) -> State:
        state = super().reset(key, difficulty)
        return state.replace(info=state.info | {"harness": jnp.float32(1 - difficulty)})

    def actuate(self, state: State, action: jax.Array) -> tuple[Data, dict[str, Any]]:
        data, info = super().actuate(state, action)
        pull = info["harness"] * coaching.harness(self.readout, self._above_ground(data, info["snow"].feet))
        return data.replace(wrench=data.wrench.at[-1].set(pull)), info
