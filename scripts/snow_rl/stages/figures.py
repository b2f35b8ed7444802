"""Draw the experiment's tables."""

from snow_rl.figures import draw_all
from snow_rl.stages import Context


def run(context: Context) -> None:
    draw_all(context.inputs["tables"], context.output, context.settings["smoke"])
