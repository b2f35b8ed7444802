"""How training went."""

from typing import Any

import pandas as pd

from snow_rl.figures import style

DIAGNOSTICS = {
    "return": "Return",
    "episode_length": "Episode length (steps)",
    "value_r2": "R² of value predictions",
    "entropy": "Entropy (nats)",
    "policy_loss": "Policy loss",
    "value_loss": "Value loss",
    "value_target": "Mean value target",
    "value_prediction": "Mean value prediction",
    "gradient_norm": "Gradient norm",
    "advantage_mean": "Mean advantage",
    "advantage_std": "Std of advantages",
    "kl": "KL in the last epoch",
    "clip_fraction": "Clip fraction",
    "learning_rate": "Learning rate",
    "action_std": "Action std",
    "difficulty": "Difficulty",
    "steps_per_second": "Steps a second",
}


def by_steps(axes: Any, runs: pd.DataFrame, column: str) -> None:
    """A line a run."""
    for (policy, _), run in runs.dropna(subset=column).groupby(["policy", "seed"], sort=False):
        axes.plot(run["steps"], run[column], color=style.POLICY_COLOURS.get(policy, style.BLUE), lw=0.8, label=policy)
    axes.set_ylabel(DIAGNOSTICS[column])
    style.steps_axis(axes)


def learning_curves(curves: pd.DataFrame) -> style.Figures:
    phase = curves["policy"].map(
        lambda name: {"baseline": "Flat ground", "halfcheetah": "HalfCheetah"}.get(name, "Snow")
    )
    figure, axes = style.panels(phase.nunique(), 2, 2.1 * phase.nunique())
    for (title, runs), pair in zip(curves.groupby(phase, sort=False), axes.reshape(-1, 2), strict=True):
        for panel, column in zip(pair, ("return", "episode_length"), strict=True):
            by_steps(panel, runs, column)
            panel.set_title(title)
        style.legend(pair[0])
    yield "learning_curves", figure, "Training episodes, with exploration noise and shaped rewards. A line is a seed."


def diagnostics(curves: pd.DataFrame) -> style.Figures:
    """One page a policy, with a line a seed."""
    for policy, runs in curves.groupby("policy", sort=False):
        terms = {
            name: name.replace("/", ":\n") for name in runs.dropna(axis=1, how="all") if name.startswith("reward/")
        }
        titles = DIAGNOSTICS | terms
        rows = -(-len(titles) // 5)
        figure, axes = style.panels(rows, 5, 1.2 * rows + 0.4, layout=None)  # automatic layout takes seconds here
        figure.subplots_adjust(0.07, 0.6 / figure.get_figheight(), 0.99, 1 - 0.5 / figure.get_figheight(), 0.55, 0.85)
        for panel, (column, title) in zip(axes, titles.items(), strict=False):
            for seed, run in runs.dropna(subset=column).groupby("seed"):
                panel.plot(run["steps"] / 1e6, run[column], color=style.PALETTE[seed % len(style.PALETTE)], lw=0.8)
            panel.set_title(title, size=6.5, y=1.04)
            panel.tick_params(labelsize=6, pad=1.5)
            panel.locator_params(nbins=3)
        for unused in axes[len(titles) :]:
            unused.remove()
        figure.suptitle(f"Training diagnostics: {policy}", y=1 - 0.05 / figure.get_figheight())
        figure.supxlabel("Environment steps (millions)", size=8)
        yield f"diagnostics_{policy}", figure, "The trainer's own measurements, with a line a seed."
