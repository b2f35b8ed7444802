import pytest
import yaml
from mujoco_playground._src.locomotion.g1 import joystick
from mujoco_playground.config import locomotion_params
from snow_rl.cli import main
from snow_rl.config.load import load_config, parse_overrides
from snow_rl.errors import SnowError
from snow_rl.resources import ROOT


@pytest.fixture
def load(tmp_path):
    def from_text(text):
        (tmp_path / "é config.yaml").write_bytes(text.encode())
        return load_config([tmp_path / "é config.yaml"])

    return from_text


@pytest.mark.parametrize("path", sorted((ROOT / "configs").iterdir()), ids=lambda path: path.stem)
def test_shipped_configs_are_valid(path):
    before = [path.with_stem("field")] if path.stem == "field_study" else []
    assert load_config([*before, path]).experiment == path.stem.replace("reference", "study")


def test_the_playground_preset_is_playgrounds_recipe():
    ours, theirs = (
        load_config([ROOT / "configs/playground.yaml"]).pretrain,
        locomotion_params.brax_ppo_config("G1JoystickFlatTerrain"),
    )
    scales = joystick.default_config().reward_config.scales.to_dict()
    assert all(scale == scales.get(term, 0) for term, scale in ours.simulation.rewards.items())
    assert ours.simulation.model_dump(exclude_defaults=True).keys() == {"rewards", "randomise_dynamics"}
    assert ours.curriculum.start == 1
    names = {
        "steps": "num_timesteps",
        "environments": "num_envs",
        "unroll": "unroll_length",
        "clip": "clipping_epsilon",
    }
    names |= {"epochs": "num_updates_per_batch", "discount": "discounting", "entropy_coefficient": "entropy_cost"}
    names |= {"learning_rate": "learning_rate", "max_gradient_norm": "max_grad_norm"}
    assert {name: getattr(ours.ppo, name) for name in names} == {name: theirs[key] for name, key in names.items()}
    assert ours.ppo.batch // ours.ppo.minibatch == theirs.num_minibatches


@pytest.mark.parametrize("steps", ["2e7", "20_000_000", "'20000000'", "2.0e+7", "20e6"])
def test_files_as_people_save_them(load, steps):
    config = load(
        f"\ufeffpretrain:\r\n  ppo:\r\n    steps: {steps}\r\n    learning_rate: 3e-4\r\nfinetune:\r\nseeds: 3\r\n"
    )
    assert (config.pretrain.ppo.steps, config.pretrain.ppo.learning_rate, config.seeds) == (20_000_000, 3e-4, [3])
    assert config.finetune == load("").finetune


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "pretrain: {ppo: {lerning_rate: 1}}",
            "pretrain.ppo: unknown key 'lerning_rate'; did you mean 'learning_rate'",
        ),
        ("pretrain: {ppo: {discount: 1.5}}", "pretrain.ppo.discount"),
        ("pretrain: {ppo: {steps: 1.5}}", "pretrain.ppo.steps"),
        ("pretrain: {ppo: {steps: yes}}", "expected a number"),
        ("pretrain: {ppo: {learning_rate: .nan}}", "learning_rate"),
        ("pretrain: {ppo: {minibatch: 500}}", "does not divide"),
        ("pretrain: {ppo: {environments: 1e6}}", "65536"),
        ("pretrain: {simulation: {timestep: 0.003}}", "does not divide"),
        ("pretrain: {simulation: {rewards: {aliv: 1}}}", "did you mean 'alive'"),
        ("finetune: {ppo: {steps: 4096}}", "critic_warmup_steps"),
        ("seeds: [0]\nseeds: [1]", "line 2: the key 'seeds' is given twice"),
        ("finetune: {simulation: {timestep: 0.01}}", "snow is stable only"),
        ("more_seeds: {no_map: [1]}", "more_seeds: 'no_map' is not listed in arms"),
        ("arm_recipes: {a: {blank: [mapp]}}", "did you mean 'map'"),
        ("arm_recipes: {a: {finetune: {ppo: {step: 1}}}}", "arm a: finetune: ppo: unknown key 'step'"),
        ("arm_recipes: {a: {finetune: {terrains: {pit: 1}}}}", "arm a: finetune.terrains: unknown terrain 'pit'"),
        ("arm_recipes: {a: {finetune: {simulation: {rewards: {no.py:f: 1}}}}}", "cannot read the reward terms"),
        ("arm_recipes: {baseline: {}}", "'baseline' is taken"),
        ("arm_recipes: {Full: {}}", "'full' is taken"),
        ("sweep: {pretrain.seed: [1, 2]}", "pretrain.seed is not an arm's setting"),
        ("sweep: {finetune.ppo.learning_rat: [1]}", "did you mean 'learning_rate'"),
        ("sweep: {finetune.ppo.learning_rate: [1e-3, 0.001]}", "give the same arm"),
        ("sweep: {finetune.ppo.learning_rate: []}", "at least 1"),
        ("sweep: {finetune.ppo.epochs: [null], finetune.ppo: [3]}", "arm full: finetune: ppo"),
        (f"sweep: {{budget: {[1] * 40}, start: {[1] * 40}}}", "arms × sweep is 3200"),
        ("replicates: 2\nbaseline: reference", "use seeds"),
        ("video: {terrain: powdr}", "video.terrain: unknown terrain"),
        ("seeds: [1, 1]", "listed 2 times"),
        ("arms: [blnd]", "did you mean 'blind'"),
        ("evaluation: {terrains: [powdr]}", "did you mean 'powder'"),
        ("terrains: {deep: {depth: 0.01}}", "benchmark is fixed"),
        ("terrains: {mine: {depth: 198}}", "terrains.mine.depth"),
        ("adapt: {ppo: {epoch: 3}}", "adapt.ppo: unknown key 'epoch'"),
        ("experiment: reference", "published results"),
        ("[1, 2]", "key: value"),
        ("a: [", "not valid YAML"),
        ("a: &a [*a]", "limit"),
    ],
)
def test_bad_settings_are_named(load, text, cause):
    with pytest.raises(SnowError) as error:
        load(text)
    assert cause in str(error.value)


@pytest.mark.parametrize(
    "name", ["..", "../x", "/x", "a/b", "a;b", "$(x)", "`x`", "a b", "{x}", "-x", "_store", "a\n", ""]
)
def test_names_cannot_leave_results_or_reach_a_shell(load, name):
    for settings in ({"experiment": name}, {"terrains": {name: {"depth": 0.1}}}):
        with pytest.raises(SnowError, match="a name starts with"):
            load(yaml.safe_dump(settings))


@pytest.mark.parametrize("name", ["2027_01_04", "1.10", "2027-01-04", "007", "1e3", "no", "0x1F"])
def test_a_name_stays_as_typed(load, name):
    assert load_config(overrides=parse_overrides([f"experiment={name}"])).experiment == name
    config = load(f"experiment: {name}\nterrains: {{{name}: {{depth: 0.1}}}}\nevaluation: {{terrains: [{name}]}}")
    assert [config.experiment] == list(config.terrains) == config.evaluation.terrains == [name]


@pytest.mark.parametrize("path", ["run #2", "[old]/best", "snow [v2]/it's", "a=b", "*"])
def test_a_path_stays_as_typed(path):
    assert parse_overrides([f"baseline={path}"]) == {"baseline": path}


def test_overrides_add_up_and_may_have_dotted_keys():
    entries = [
        "finetune.ppo.steps=1e6",
        "finetune={ppo: {epochs: 3}}",
        "finetune.curriculum.full_by=null",
        "smoke=true",
    ]
    entries += ["terrains={a.b: {depth: 0}}", "finetune.terrains.a.b=2", "sweep.finetune.ppo.clip=[0.1]", "baseline="]
    config = load_config(overrides=parse_overrides(entries))
    tuning = config.arm("full.clip-0.1").finetune
    assert (tuning.ppo.steps, tuning.ppo.epochs, tuning.curriculum.full_by, tuning.terrains["a.b"]) == (1e6, 3, None, 2)
    assert config.smoke and config.baseline is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--configfile missing.yaml", "cannot read missing.yaml: No such file"),
        ("--configfile ~nouser/x", "not known here"),
        ("--configfile .", "cannot read .: Is a directory"),
        ("--configfile", "expected at least one"),
        ("--config seed=1", "did you mean 'seeds'"),
        ("--config seeds=1 results/default/baseline", "name targets before it"),
        ("--config pretrain={seed", "--config pretrain is not valid YAML"),
    ],
)
def test_run_names_what_snakemake_would_trip_over(arguments, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.execv", lambda *_: pytest.fail("Snakemake was started"))
    assert main(["run", *arguments.split()]) == 1 and cause in capsys.readouterr().err


def test_adapting_can_be_turned_off_and_playgrounds_recipe_does_so():
    assert load_config().adapted and load_config(overrides={"adapt": False}).adapted is None
    assert load_config(["configs/playground.yaml"]).adapted is None
