"""Real stages, called in this process."""

import dataclasses
import json
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from builders import Probe, aim, brax_agent, save_with_brax
from snow_rl.checkpoint import storage
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import input_size, layers
from snow_rl.config.load import load_config
from snow_rl.deploy.export import export_policy
from snow_rl.errors import SnowError
from snow_rl.evaluation.statistics import read_table
from snow_rl.resources import ROOT
from snow_rl.sensing import identity, layout
from snow_rl.sensing.widen import expand_for_snow
from snow_rl.stages import checkpoints, evaluate, finetune, importing
from snow_rl.tasks.interface import Idle
from snow_rl.workflow import store
from snow_rl.workflow.__main__ import Job
from snow_rl.workflow.definition import Order

HARDWARE = {"backend": "native", "device": "cpu"}


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")  # which a job sets


def run(stage, settings, forced=False, **inputs):
    sources = [name for name in settings if name == "checkpoint"]
    return saved(Job(Order(stage, {}, settings, sources, inputs, "mine", forced)).run(threads=1024))


def saved(receipt):
    path = f"{Path(receipt.folder).name}.json"
    receipt.write(Path(path))
    return path


def folder_of(receipt):
    return Path(store.Receipt.read(receipt).folder)


def stored(checkpoint, name):
    content = checkpoints.save(checkpoint, Path(name))
    return saved(store.Receipt.of(store.commit(Path(name), {"folder": f"{store.STORE}/given/{name}"}, content)))


def imported(stage, checkpoint, assume_layout=False):
    return run(stage, HARDWARE | {"checkpoint": str(checkpoint), "seed": 0, "assume_layout": assume_layout})


def test_a_checkpoint_of_another_robot_is_refused():
    other = save_with_brax(Path("other").absolute(), *brax_agent()[1:])
    with pytest.raises(SnowError, match=r"103 actor and 216 critic.*5 actor and 8 critic"):
        imported("import_baseline", other)


@pytest.mark.parametrize(
    ("stage", "source", "size"), [("import_baseline", "reference", 216), ("import_start", "reference-snow", 273)]
)
def test_an_actor_without_a_critic_gets_one(monkeypatch, stage, source, size):
    def observations(task, checkpoint):
        return {key: np.random.default_rng(0).normal(3, 1, (500, each)) for key, each in task.observation_size.items()}

    monkeypatch.setattr(importing, "recorded_observations", observations)
    export_policy(storage.load(source), "actor.onnx")
    both = storage.load(folder_of(imported(stage, "actor.onnx")))
    assert input_size(both.value) == size and np.allclose(both.normaliser.mean["privileged_state"], 3, atol=0.3)


def test_a_strangers_wide_checkpoint_must_be_vouched_for(baseline):
    wide = dataclasses.replace(expand_for_snow(baseline), manifest=None)
    storage.save(wide, "stranger")
    with pytest.raises(SnowError, match="assume_layout: true"):
        imported("import_start", "stranger")
    expanded = storage.load(folder_of(run("expand", {}, source=imported("import_start", "stranger", True))))
    assert identity.has_snow_layout(expanded) and weights_digest(expanded) == weights_digest(wide)


class SnowProbe(Probe):
    """Has the snow task's sizes and blanking, and compiles in seconds."""

    action_size = 29

    def __init__(self, terrains, backend, simulation, blanked, sensors, still_arms):
        super().__init__(aim)
        self.observation_size = dict(layout.SNOW_SIZES)
        self.idle = Idle({"state": tuple(layout.block_rows("state", *blanked))})

    def _state(self, cue, step, reward, done):
        obs = {key: jnp.sin((cue + step) * jnp.arange(1, size + 1)) for key, size in self.observation_size.items()}
        return super()._state(cue, step, reward, done).replace(obs=obs)


def test_an_arm_that_starts_from_a_snow_policy_is_blind_to_what_it_blanks(monkeypatch):
    monkeypatch.setattr(finetune, "SnowG1", SnowProbe)
    source = imported("import_start", ROOT / "results/reference/snow")
    start = run("expand", {}, source=source)
    ppo = {"steps": 128, "environments": 8, "unroll": 8, "minibatch": 32, "critic_warmup_steps": 0, "mirror": False}
    settings = load_config(overrides={"finetune": {"ppo": ppo}}).finetune.model_dump(mode="json")
    settings |= HARDWARE | {"terrains": [], "blank": ["map"], "seed": 0}
    verification = run("verify", HARDWARE, source=source, expanded=start)
    tuned = storage.load(folder_of(run("finetune", settings, start=start, verification=verification)))
    unused_rows = np.flatnonzero(~layers(tuned.policy)[0]["kernel"].any(axis=1))
    assert unused_rows.tolist() == layout.block_rows("state", "map").tolist()
    assert layers(tuned.value)[0]["kernel"][216:].any(axis=1).all()
    assert tuned.manifest["parent"] == weights_digest(storage.load("reference-snow"))


def test_a_checkpoints_content_is_its_numbers(baseline):
    recounted = dataclasses.replace(baseline, normaliser=dataclasses.replace(baseline.normaliser, count=7))
    first, again, other = (
        checkpoints.save(each, Path(f"{n}")) for n, each in enumerate([baseline, baseline, recounted])
    )
    assert first == again != other


@pytest.mark.parametrize(("rows", "value"), [(slice(103), 0.1), (155, 1e-9), (155, np.nan), (slice(None), "reversed")])
def test_a_faulty_expansion_fails_verification(baseline, monkeypatch, rows, value):
    expanded = expand_for_snow(baseline)
    inputs = {"source": stored(baseline, "source"), "expanded": stored(expanded, "expanded")}
    kernel = layers(expanded.policy)[0]["kernel"]
    kernel[rows] = kernel[::-1] if value == "reversed" else value
    monkeypatch.setattr(storage, "load", lambda folder: expanded if folder.name == "expanded" else baseline)
    with pytest.raises(AssertionError, match=r"actor"):
        run("verify", HARDWARE, **inputs)
    assert not (store.STORE / "verify").exists()


class Benchmark:
    """Notes what it is asked to simulate."""

    simulated: list

    def __init__(self, checkpoint, backend, rules):
        self.distance = float(layers(checkpoint.policy)[0]["bias"][0])

    def episodes(self, terrain, count, seed, blanked):
        self.simulated.append(terrain.depth)
        gait = dict.fromkeys(["velocity_error", "cost_of_transport", "clearance", "sinkage", "slip"], 0.1)
        scores = {"progress": 0.5, "upright": 1, "speed": self.distance / 4, "distance": self.distance}
        return pd.DataFrame(scores | gait | {"seconds": 4.0, "episode": range(count)})


@pytest.fixture
def score(baseline, monkeypatch):
    monkeypatch.setattr(evaluate, "Benchmark", Benchmark)
    monkeypatch.setattr(Benchmark, "simulated", [], raising=False)

    def evaluated(distance, depths, forced=False):
        policy = expand_for_snow(baseline)
        layers(policy.policy)[0]["bias"] = np.full_like(layers(policy.policy)[0]["bias"], distance)
        receipt = f"{distance}.json" if Path(f"{distance}.json").exists() else stored(policy, str(distance))
        terrains = [[name, {"depth": depth}] for name, depth in depths.items()]
        settings = {
            "episodes": 3,
            "seed": 0,
            "timestep": 0.002,
            "by_depth": False,
            "courses": [],
            "blanking": [],
            "terrains": terrains,
        }
        return run("evaluate", HARDWARE | settings, forced, policy=receipt)

    return evaluated


def test_only_a_new_damaged_or_forced_case_is_simulated(score, capsys):
    first = score(2, {"deep": 0.2})
    assert "1/1" in capsys.readouterr().err
    score(2, {"NA": 0.1, "deep": 0.2})
    assert Benchmark.simulated == [0.2, 0.1]
    Path(store.read_record(folder_of(first))["parts"][0], "rows.csv").write_text("progress\n")
    score(2, {"renamed": 0.2, "NA": 0.1})
    score(2, {"deep": 0.2}, forced=True)
    other_weights = score(3, {"deep": 0.2})
    assert Benchmark.simulated == [0.2, 0.1, 0.2, 0.2, 0.2]
    assert read_table(folder_of(other_weights) / "episodes.csv")["speed"].eq(0.75).all()


def test_tables_label_each_run_and_compare_with_the_first_arm(score):
    runs = [["baseline", 0, 0], ["baseline", 1, 1], ["z.rate-0.1", 0, 7], ["z.rate-0.1", 1, 7], ["007", 0, 7]]
    scores = [score(distance, {"NA": 0.1}) for distance in range(len(runs))]
    experiment = {"task": "g1", "arms": {"z.rate-0.1": {}, "007": {}}}
    tables = folder_of(run("tables", {"runs": runs, "simulators": [], "experiment": experiment}, evaluation=scores))
    episodes = read_table(tables / "episodes.csv")
    assert list(episodes)[:4] == ["policy", "seed", "replicate", "terrain"] and episodes["terrain"].eq("NA").all()
    found = episodes[["policy", "replicate", "seed", "distance"]].drop_duplicates().to_numpy().tolist()
    assert found == [[*each, distance] for distance, each in enumerate(runs)]
    assert set(read_table(tables / "comparisons.csv")["policy"]) == {"z.rate-0.1"}
    described = json.loads((tables / "experiment.json").read_text())
    assert described["format_version"] == 2 and list(described["arms"]) == ["z.rate-0.1", "007"]
    assert len(json.loads((tables / "provenance.json").read_text())) == len(runs)
