"""What the report's policies, terrains and scores are."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from snow_rl.config.layer import hardness_code
from snow_rl.config.terrain import COMMANDED_SPEED, SNOWS
from snow_rl.evaluation.statistics import RUN, RUNS_FOR_INTERVAL
from snow_rl.figures.experiment import BASELINE, RANDOM, Arm, Experiment, dotted
from snow_rl.sensing.layout import BLOCKS

UNKNOWN = "The tables do not record it."
STARTS = {BASELINE: "the baseline", RANDOM: "random weights"}
BLOCK_MEANINGS = {
    "estimator": "the snow under each foot",
    "map": "the snow at the footholds ahead",
    "reserve": "the load that the snow can still bear",
}
ROBOTS = {
    "ideal": "The ideal robot",
    "real": "The real robot, which estimates its velocity, gets its targets 20 ms late and is pushed at each change,",
}
SUCCESS = {
    "tracking": "It succeeds if it stays up, and holds each command within 0.15 m/s and 0.2 rad/s over the leg's "
    "last 2 s.",
    "crossing": "It succeeds if it stays up, and crosses a sound bridge or ends within 1 m before a weak one.",
}
TERMS = {
    "episode": f"One walk of a course. Where none is named, it is 8 s of walking forward, "
    f"commanded {COMMANDED_SPEED} m/s, on ground that training never draws. "
    "Every policy meets the same episodes.",
    "progress": "The distance made before a fall, as a share of the commanded 6.4 m. It is capped at 100%.",
    "speed": f"The distance made, over the time until the episode ends, in m/s. The aim is {COMMANDED_SPEED}.",
    "upright": "The share of episodes with no fall. Standing still scores 100%, so read it with progress.",
    "run": "One training. Replicates each have a baseline of their own, and the seeds of a replicate share one.",
    "interval": f"95%. With {RUNS_FOR_INTERVAL} replicates or more it is over replicates and episodes. Failing that, "
    f"with {RUNS_FOR_INTERVAL} seeds, it is over seeds and episodes, and holds for the baselines that were used. With "
    "fewer runs it is over episodes alone, holds for those checkpoints, and is not given between policies.",
}
# How a terrain's settings read. Any other is shown by its key.
PHRASES = {
    "density": "{:g} kg/m³",
    "depth_variation": "depth varying by {:.0%} each way",
    "density_variation": "density varying by {:.0%} each way",
    "strength_variation": "strength varying by {:.0%} each way",
    "ice_share": "{:.0%} of the area bare ice",
    "hazard_share": "{:.0%} of the area hidden ice, weak crust or hollows",
    "crust_share": "{:.0%} of the area weak crust",
    "cell": "probes {:g} m apart",
    "crevasse.width": "a crevasse {:g} m wide",
    "random_layers.boot_penetration": "a boot sinking at most {:g} m",
}


def policies(experiment: Experiment, episodes: pd.DataFrame) -> dict[str, str]:
    texts = {}
    for policy, rows in episodes.groupby("policy", sort=False):
        text = "Trained on flat ground, with no snow sensors." if policy == BASELINE else _arm(experiment.arms[policy])
        runs, replicates = rows.groupby(RUN).ngroups, rows["replicate"].nunique()
        text += " One run" if runs == 1 else f" {runs} runs"
        texts[policy] = text + (f", in {replicates} replicates." if replicates > 1 else ".")
    return texts


def _arm(arm: Arm) -> str:
    if arm.steps is None:
        return "Trained on snow. The tables do not record how."
    start = f" from {STARTS.get(arm.start, arm.start)}" if arm.start else ""
    if not arm.blank:
        sensors = "It reads every snow sensor"
    elif set(arm.blank) >= set(BLOCKS):
        sensors = "It reads no snow sensor"
    else:
        blocks = [f"the {block} ({BLOCK_MEANINGS[block]})" if block in BLOCK_MEANINGS else block for block in arm.blank]
        sensors = f"It does not read {' or '.join(blocks)}"
    text = f"Trained on snow{start} for {arm.steps:,} steps. {sensors}."
    if arm.overrides:
        text += " Its own settings: " + ", ".join(f"{key} = {value}" for key, value in arm.overrides.items()) + "."
    return text


def courses(experiment: Experiment) -> dict[str, str]:
    texts = {}
    for name, course in experiment.courses.items():
        legs = [f"{leg.seconds:g} s at ({', '.join(f'{each:g}' for each in leg.command)})" for leg in course.legs]
        mirrored = " Episodes differ in which way they turn and step." * any(leg.either_way for leg in course.legs)
        told = f"{ROBOTS[course.robot]} is told (forward, left, turn): {'; '.join(legs)}."
        texts[name] = f"{told}{mirrored} {SUCCESS[course.judge]}"
    return texts


def terrains(experiment: Experiment, episodes: pd.DataFrame) -> dict[str, str]:
    known = experiment.terrains
    return {name: _terrain(known[name]) if name in known else UNKNOWN for name in episodes["terrain"].unique()}


def _terrain(terrain: Mapping[str, Any]) -> str:
    settings = {key: value for key, value in terrain.items() if value and value != [0, 0]}
    parts = []
    if terrain.get("depth") == 0:
        parts.append("No snow")
        settings = {key: value for key, value in settings.items() if key not in ("snow", "density", "depth_variation")}
    elif isinstance(settings.get("depth"), int | float):
        parts.append(f"{1e3 * settings.pop('depth'):g} mm of snow")
    if settings.get("layers") or settings.get("random_layers"):
        settings.pop("density", None)
        settings.pop("snow", None)
    for name, snow in SNOWS.items():
        if settings.get("snow") == snow.model_dump(mode="json"):
            settings["snow"] = name
    for key, value in dotted(settings):
        match key, value:
            case "crust", [weakest, strongest]:
                parts.append(f"a crust that breaks at {weakest} to {strongest} body weights")
            case "slope", [least, most]:
                parts.append(f"a slope of {_span(least, most)}°")
            case "layers", [*layers]:
                parts.append(" over ".join(map(_layer, layers)))
            case "random_layers.count", [least, most]:
                parts.append(f"{_span(least, most)} layers drawn as real pits have them")
            case "crevasse.distance", [least, most]:
                parts.append(f"{_span(least, most)} m to the edge")
            case "crevasse.bears", [*ranges]:
                parts.append(f"a bridge that bears {' or '.join(_span(*each) for each in ranges)} body weights")
            case "depth_grid", [first, *_]:
                parts.append(f"{len(value)} × {len(first)} probed depths")
            case "snow", str():
                parts.append(f"the published constants of {value} snow")
            case _, int() | float() if key in PHRASES:
                parts.append(PHRASES[key].format(value))
            case _:
                parts.append(f"{key} = {value}")
    return ", ".join(parts) + "."


def _span(least: float, most: float) -> str:
    return f"{least:g}" if least == most else f"{least:g} to {most:g}"


def _layer(layer: Mapping[str, Any]) -> str:
    kind = f"hardness {hardness_code(layer['hardness'])}" if layer["hardness"] else f"{layer['density']:g} kg/m³"
    return f"{1e3 * layer['thickness']:g} mm of {kind}"
