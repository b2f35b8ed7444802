"""Settings of one training run. config.yaml holds their defaults and says what each does."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from snow_rl import terms
from snow_rl.config.values import Integer, NonNegative, Positive, Real, Section, Seed, Share

CONTROL_PERIOD = 0.02
MAX_ENVIRONMENTS = 65_536
MAX_BATCH = 2**23
MAX_ITERATIONS = 10**6
STOCK_SCALES = {  # Playground's reward
    "tracking_lin_vel": 1.0,
    "tracking_ang_vel": 0.75,
    "ang_vel_xy": -0.15,
    "orientation": -2.0,
    "feet_air_time": 2.0,
    "feet_slip": -0.25,
    "feet_phase": 1.0,
    "stand_still": -1.0,
    "termination": -100.0,
    "collision": -0.1,
    "contact_force": -0.01,
    "joint_deviation_knee": -0.1,
    "joint_deviation_hip": -0.25,
    "dof_pos_limits": -1.0,
    "pose": -0.1,
}

Robot = Literal["ideal", "real"]
Steps = Annotated[Integer, Field(ge=0, le=10**12)]


def _known_terms(scales: dict[str, float]) -> dict[str, float]:
    for term in scales:
        terms.source(term)
    return scales


def _divides_control_period(timestep: float) -> float:
    """A third of the period cannot be typed exactly, so 0.00667 stands for it."""
    exact = CONTROL_PERIOD / round(CONTROL_PERIOD / timestep)
    if abs(timestep / exact - 1) > 1e-3:
        raise ValueError(f"{timestep} does not divide the control period of {CONTROL_PERIOD} s")
    return exact


class Simulation(Section):
    """How the G1 task differs from Playground's. The defaults change nothing."""

    robot: Robot = "ideal"
    prompt_share: Share = 0.0
    timestep: Annotated[Real, Field(ge=0.0005, le=0.01), AfterValidator(_divides_control_period)] = 0.002
    solver: Literal["newton", "auto"] = "newton"
    solver_iterations: Annotated[Integer, Field(ge=1, le=100)] = 3
    joint_friction: bool = True
    randomise_dynamics: bool = False
    push_interval: Annotated[Real, Field(ge=0.1, le=1000)] | None = 5.0
    push_limit: Annotated[Real, Field(ge=0.1, le=10)] = 2.0
    end_early: bool = False
    command_interval: Annotated[Real, Field(ge=0.1, le=1000)] = 10.0
    command_limits: tuple[NonNegative, NonNegative, NonNegative] = (1.0, 0.5, 1.0)
    zero_share: Share = 0.0
    forward_share: Share = 0.0
    episode_length: Annotated[Integer, Field(ge=1, le=100_000)] = 1000
    rewards: Annotated[dict[str, Real], AfterValidator(_known_terms)] = Field(default_factory=dict)

    @property
    def is_real(self) -> bool:
        return self.robot == "real"

    @property
    def scales(self) -> dict[str, float]:
        """Of every reward term in use."""
        return {term: scale for term, scale in sorted((STOCK_SCALES | self.rewards).items()) if scale}


class Network(Section):
    hidden: Annotated[list[Annotated[Integer, Field(ge=1, le=4096)]], Field(min_length=1, max_length=16)]
    activation: Literal["silu", "tanh", "elu", "relu"]
    head: Literal["tanh_normal", "normal"]
    initialiser: Literal["lecun_uniform", "orthogonal"]
    output_gain: Positive
    still_arms: bool
    initial_std: Annotated[Real, Field(ge=0.01, le=10)] | None


class PPO(Section):
    steps: Annotated[Steps, Field(ge=1)]
    environments: Annotated[Integer, Field(ge=1, le=MAX_ENVIRONMENTS)]
    unroll: Annotated[Integer, Field(ge=1, le=65_536)]
    minibatch: Annotated[Integer, Field(ge=2)]
    epochs: Annotated[Integer, Field(ge=1, le=100)]
    discount: Share
    gae_lambda: Share
    clip: Annotated[Real, Field(gt=0, le=1)]
    value_clip: Positive | None
    value_coefficient: Positive
    critic_share: Annotated[Real, Field(gt=0, le=1)]
    entropy_coefficient: NonNegative
    max_gradient_norm: Positive
    learning_rate: Annotated[Real, Field(gt=0, le=1)]
    schedule: Literal["constant", "linear", "kl"]
    kl_target: Positive
    adam_epsilon: Positive
    normalise_rewards: bool
    mirror: bool
    critic_warmup_steps: Steps
    smoothness: NonNegative = 0.0
    final_noise: Annotated[Real, Field(ge=0.05, le=1)] = 1.0

    @property
    def batch(self) -> int:
        return self.environments * self.unroll

    @property
    def iterations(self) -> int:
        return -(-self.steps // self.batch)

    @property
    def warmup_iterations(self) -> int:
        return -(-self.critic_warmup_steps // self.batch)

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        if self.batch > MAX_BATCH:
            raise ValueError(f"environments × unroll is {self.batch}; the limit is {MAX_BATCH}")
        if self.batch % self.minibatch:
            raise ValueError(f"minibatch {self.minibatch} does not divide environments × unroll = {self.batch}")
        if self.iterations > MAX_ITERATIONS:
            raise ValueError(f"steps makes {self.iterations} rollouts; the limit is {MAX_ITERATIONS}")
        if self.warmup_iterations >= self.iterations:
            raise ValueError("critic_warmup_steps leaves none of steps for the actor")
        return self


class Curriculum(Section):
    """Difficulty rises towards 1 while under `fall_share` of episodes end in a fall, and is 1 by `full_by`."""

    start: Share = 1.0
    rate: Share = 0.0
    fall_share: Share = 0.5
    full_by: Annotated[Steps, Field(ge=1)] | None = None


class Pretrain(Section):
    seed: Seed
    network: Network
    simulation: Simulation
    curriculum: Curriculum
    ppo: PPO


class Sensors(Section):
    noise: Annotated[Real, Field(ge=0, le=100)] = 1.0  # times every measurement's own
    radar_noise: Annotated[Real, Field(ge=0, le=100)] = 1.0  # a further factor, for the radar alone
    failure_share: Share = 0.0  # of episodes in which the crampons stop
