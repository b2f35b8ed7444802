"""Take a user's checkpoint or ONNX actor as the baseline."""

from snow_rl.checkpoint import storage
from snow_rl.evaluation.play import require_g1
from snow_rl.robot.observation import STOCK_SIZES
from snow_rl.stages import Context
from snow_rl.stages.importing import save_for_training
from snow_rl.tasks.flat import FlatG1


def run(context: Context) -> str:
    source = storage.load(context.settings["checkpoint"])
    require_g1(source, STOCK_SIZES)
    return save_for_training(context, source, FlatG1)
