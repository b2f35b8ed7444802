"""Take the checkpoint that a recipe starts from, with or without the snow inputs."""

from snow_rl.checkpoint import storage
from snow_rl.evaluation.play import require_g1
from snow_rl.sensing import identity
from snow_rl.sensing.layout import SNOW_SIZES, STOCK_SIZES
from snow_rl.stages import Context
from snow_rl.stages.importing import save_for_training
from snow_rl.tasks.flat import FlatG1
from snow_rl.tasks.snow import SnowG1


def run(context: Context) -> str:
    source = storage.load(context.settings["checkpoint"])
    require_g1(source, STOCK_SIZES, SNOW_SIZES)
    identity.require_layout(source, context.settings["assume_layout"])
    if identity.has_snow_size(source):
        return save_for_training(context, source, SnowG1, **identity.stamp())
    return save_for_training(context, source, FlatG1)
