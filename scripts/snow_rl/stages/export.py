"""Write a fine-tuned actor as ONNX."""

from snow_rl.checkpoint import storage
from snow_rl.checkpoint.export import export
from snow_rl.stages import Context


def run(context: Context) -> None:
    export(storage.load(context.inputs["policy"]), context.output / "policy.onnx")
