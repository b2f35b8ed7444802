"""Write a fine-tuned actor as ONNX."""

from snow_rl.checkpoint import storage
from snow_rl.deploy.export import export_policy
from snow_rl.stages import Context


def run(context: Context) -> None:
    export_policy(storage.load(context.inputs["policy"]), context.output / "policy.onnx")
