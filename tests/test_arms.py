"""What sets the arms apart."""

import dataclasses

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from snow_rl.config.load import load_config
from snow_rl.config.training import PPO
from snow_rl.workflow import experiment


def configured(text):
    return load_config(overrides=yaml.safe_load(text))


@pytest.mark.parametrize(
    ("name", "blank"), [("blind", ["estimator", "map", "reserve"]), ("no_map", ["map"]), ("no_reserve", ["reserve"])]
)
def test_an_ablation_differs_from_full_only_in_what_it_sees(name, blank):
    ablated, full = load_config().arm(name), load_config().arm("full")
    assert ablated == dataclasses.replace(full, recipe=name, blank=blank, by_depth=name == "blind")


def test_scratch_has_the_same_budget_and_follows_pretraining():
    config = configured("pretrain: {network: {hidden: [9]}, curriculum: {full_by: 77}}")
    scratch = config.arm("scratch")
    assert scratch.finetune.ppo == config.finetune.ppo.model_copy(update={"critic_warmup_steps": 0})
    assert scratch.network.hidden == [9] and scratch.finetune.curriculum == config.pretrain.curriculum


@given(rollouts=st.integers(1, 1000), data=st.data())
def test_a_quarter_of_any_valid_budget_is_valid(rollouts, data):
    batch, warming = load_config().finetune.ppo.batch, data.draw(st.integers(0, rollouts - 1))
    budget = {"steps": rollouts * batch, "critic_warmup_steps": warming * batch}
    quarter = load_config(overrides={"finetune": {"ppo": budget}}).arm("quarter")
    assert PPO(**quarter.finetune.ppo.model_dump()).steps * 4 == budget["steps"]


def test_a_recipe_changes_only_what_it_names():
    config = configured("arm_recipes: {same: , site: {finetune: {terrains: {ice: 5}, sensors: {noise: 2}}}}")
    site = config.arm("site").finetune
    assert site.terrains == config.finetune.terrains | {"ice": 5} and site.sensors.noise == 2
    assert site.ppo == config.finetune.ppo and config.arm("same").finetune == config.finetune


def test_a_sweep_multiplies_arms_seeds_and_replicates():
    config = configured("""
        arms: [quarter, blind]
        sweep: {finetune.ppo.learning_rate: [3e-4, 1e-3], finetune.ppo.steps: [4e6]}
        replicates: 2
        more_seeds: {quarter: [1], blind.learning_rate-0.001.steps-4000000: [5]}
    """)
    names = [f"{arm}.learning_rate-{rate}.steps-4000000" for arm in ("quarter", "blind") for rate in (0.0003, 0.001)]
    described = experiment.description(config)["arms"]
    assert list(described) == names and [arm["steps"] for arm in described.values()] == [1e6, 1e6, 4e6, 4e6]
    assert described[names[2]]["recipe"] == {"finetune": {"ppo": {"learning_rate": 3e-4, "steps": 4e6}}}
    assert [sum(run.policy == name for run in config.runs) for name in names] == [4, 4, 2, 4]


@given(st.text(min_size=1, max_size=20))
def test_any_swept_value_gives_a_safe_folder_name(start):
    (name,) = load_config(overrides={"arms": ["full"], "sweep": {"start": [start]}}).listed_arms
    assert name.startswith("full.start-") and all(letter.isalnum() or letter in "_.-" for letter in name)


def test_blanking_is_scored_on_the_first_arm_that_sees_everything():
    config = configured("{arms: [blind, quarter, full], evaluation: {blanking: ice}}")
    scored = [name for name in config.arms if experiment.blanking_terrains(config, name, experiment.BENCHMARK)]
    assert scored == ["quarter"]
