"""Reload both checkpoints, and compare them on what the robot sees in snow."""

import dataclasses
import logging

from snow_rl.checkpoint import storage
from snow_rl.evaluation.play import recorded_observations
from snow_rl.files import write_json
from snow_rl.stages import Context
from snow_rl.tasks.snow import SnowG1
from snow_rl.warmstart.expand import snow_insertions
from snow_rl.warmstart.verify import verify_checkpoints


def run(context: Context) -> None:
    baseline, expanded = storage.load(context.inputs["baseline"]), storage.load(context.inputs["expanded"])
    insertions = snow_insertions(baseline)
    verify_checkpoints(baseline, expanded, insertions)  # fails in a moment, where a rollout takes seconds
    observations = recorded_observations(SnowG1(backend=context.backend), baseline)
    report = verify_checkpoints(baseline, expanded, insertions, observations)
    logging.getLogger(__name__).info("%s", report)
    context.output.mkdir()
    write_json(context.output / "report.json", dataclasses.asdict(report))
