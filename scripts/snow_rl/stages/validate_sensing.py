"""The sensors' accuracy, as tables."""

from snow_rl.checkpoint import storage
from snow_rl.evaluation.sensing import sensor_errors
from snow_rl.stages import Context


def run(context: Context) -> None:
    policy, settings = storage.load(context.inputs["policy"]), context.settings
    errors, beliefs = sensor_errors(policy, context.backend, settings["episodes"], settings["seed"])
    context.write_tables(sensing=errors, beliefs=beliefs)
