"""What sets the arms apart."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from snow_rl.config.load import load_config
from snow_rl.config.training import PPO
from snow_rl.workflow.plan import Plan


@pytest.mark.parametrize("arm", ["blind", "no_map", "no_reserve"])
def test_an_ablation_differs_from_full_only_in_what_it_sees(arm):
    plan = Plan(load_config())
    ablated, full = plan.job("finetune", arm, "0"), plan.job("finetune", "full", "0")
    assert ablated.settings == full.settings | {"arm": arm} and ablated.inputs == full.inputs


def test_scratch_has_the_same_budget_and_pretrainings_curriculum():
    plan = Plan(load_config())
    scratch = plan.job("finetune", "scratch", "0")
    assert scratch.settings["ppo"]["steps"] == plan.config.finetune.ppo.steps and not scratch.inputs
    assert scratch.settings["curriculum"] == plan.config.pretrain.curriculum.model_dump()


@given(rollouts=st.integers(1, 1000), data=st.data())
def test_a_quarter_of_any_valid_budget_is_valid(rollouts, data):
    config = load_config()
    batch, warming = config.finetune.ppo.batch, data.draw(st.integers(0, rollouts - 1))
    budget = {"steps": rollouts * batch, "critic_warmup_steps": warming * batch}
    quarter = Plan(load_config(overrides={"finetune": {"ppo": budget}})).job("finetune", "quarter", "0")
    assert PPO(**quarter.settings["ppo"]).steps * 4 == budget["steps"]
