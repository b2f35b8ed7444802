"""Reload both checkpoints, and compare them on what the robot sees in snow."""

import dataclasses
import logging

import numpy as np
import pandas as pd

from snow_rl.checkpoint import inference, storage
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import Checkpoint
from snow_rl.config.terrain import BENCHMARK
from snow_rl.evaluation import benchmark
from snow_rl.evaluation.play import episode_keys, g1_policy, observation
from snow_rl.files import write_json
from snow_rl.sensing.identity import has_snow_size
from snow_rl.sensing.layout import STOCK_SIZES
from snow_rl.sensing.widen import snow_insertions
from snow_rl.stages import Context
from snow_rl.warmstart.verify import verify_checkpoints

WALKS, STEPS = 4, 100  # on each terrain
DRAWN = 200
DIGESTS = "source_digest", "expanded_digest"


def run(context: Context) -> None:
    baseline, expanded = storage.load(context.inputs["source"]), storage.load(context.inputs["expanded"])
    if has_snow_size(baseline):  # nothing was added, and fine-tuning checks that it starts from these very weights
        context.output.mkdir()
        write_json(context.output / "report.json", dict.fromkeys(DIGESTS, weights_digest(baseline)))
        return
    insertions = snow_insertions(baseline)
    verify_checkpoints(baseline, expanded, insertions)  # fails in a moment, where a rollout takes seconds
    observations = _walked_observations(baseline, context.backend)
    report = verify_checkpoints(baseline, expanded, insertions, observations)
    logging.getLogger(__name__).info("%s", report)
    context.write_tables(identity=_sample_outputs(baseline, expanded, observations))
    write_json(context.output / "report.json", dataclasses.asdict(report))


def _walked_observations(baseline: Checkpoint, backend: str) -> dict[str, np.ndarray]:
    terrains, task = [*BENCHMARK.values()] * WALKS, benchmark.benchmark_task(backend)
    seen = benchmark.walks(task, g1_policy(baseline), episode_keys(0, len(terrains)), terrains, STEPS, observation)
    return {key: seen[key][seen["counted"]] for key in task.observation_size}


def _sample_outputs(baseline: Checkpoint, expanded: Checkpoint, observations: dict[str, np.ndarray]) -> pd.DataFrame:
    before = inference.outputs(baseline, {key: obs[:, : STOCK_SIZES[key]] for key, obs in observations.items()})
    after, tables = inference.outputs(expanded, observations), []
    for name in ("action", "value"):
        both = pd.DataFrame({"output": name, "baseline": before[name].ravel(), "expanded": after[name].ravel()})
        both["largest_deviation"] = (both["expanded"] - both["baseline"]).abs().max()
        tables.append(both.sample(min(len(both), DRAWN), random_state=0))
    return pd.concat(tables)
