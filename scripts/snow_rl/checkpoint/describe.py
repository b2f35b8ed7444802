"""A checkpoint in a few lines."""

from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.checkpoint.model import Checkpoint, input_size, layers


def describe(checkpoint: Checkpoint) -> str:
    architecture, normaliser = checkpoint.architecture, checkpoint.normaliser
    facts = {"critic": "none"} if checkpoint.value is None else {}
    for role, (key, network) in checkpoint.networks.items():
        widths = [input_size(network), *(len(layer["bias"]) for layer in layers(network))]
        facts[role] = f"{' -> '.join(map(str, widths))}, {architecture.activation}, reads {key!r}"
    facts["actions"] = f"{checkpoint.action_size}, {architecture.distribution_type}"
    mode = "EMA" if normaliser.is_ema else "Welford"
    facts["normaliser"] = f"{mode}, {int(normaliser.count):,} samples, std_eps {normaliser.std_eps:g}"
    if not architecture.normalize_observations:
        facts["normaliser"] += " (not applied)"
    facts["digest"] = weights_digest(checkpoint)
    manifest = checkpoint.manifest or {}
    facts["manifest"] = f"format {manifest['format_version']}, all files intact" if "files" in manifest else "none"
    facts |= {name: str(manifest[name]) for name in ("parent", "seed", "steps", "backend") if name in manifest}
    if "insertions" in manifest:
        facts["inserted"] = " ".join("{key}:{index}:{count}".format(**each) for each in manifest["insertions"])
    return "\n".join(f"{name:<11}{fact}" for name, fact in facts.items())
