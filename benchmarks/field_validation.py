"""Fit the law of layered snow to recorded boot penetrations, and test it on the last season.

    python benchmarks/field_validation.py layers.csv.gz FOLDER

The table has one row a layer, from the surface down: pit, season, boot_penetration_cm, thickness_cm, hardness_top,
hardness_bottom and grain. FOLDER gets pits.png, pits.csv with the scores, and fitted.py, which replaces snow/fitted.py.
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import matplotlib
import numpy as np
import optax
import pandas as pd
from scipy.stats import spearmanr
from snow_rl.config.layer import HARDNESSES, Layer, hardness_index
from snow_rl.figures import style
from snow_rl.snow.constants import BOOT_PRESSURE
from snow_rl.snow.layers import Layers, tabulated

FITTED_GRAINS = ["PP", "DF", "RG", "FC", "DH", "MF", "IF"]  # the others are too rare or too thin
STEPS, PITS_A_STEP = 400, 1024
RULE_FACTOR, RULE_SUM = 2.1, 0.85  # sink until the sum over metres of factor^(hardness - 1) reaches this
CREDIT = "the pits that SnowPilot's contributors recorded (snowpilot.org)"


def read(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, dtype={"grain": str})
    ends = table[["hardness_top", "hardness_bottom"]].map(hardness_index).astype(float)
    table = table.assign(hardness=ends.mean(axis=1), thickness=table["thickness_cm"] / 100)
    return table.assign(grain=table["grain"].str[:2], row=table["pit"].factorize()[0])


def stacks_of(table: pd.DataFrame) -> list[list[Layer]]:
    stacks: list[list[Layer]] = [[] for _ in range(table["row"].max() + 1)]
    for each in table.itertuples():
        grain = each.grain if isinstance(each.grain, str) else None
        stacks[each.row].append(Layer(thickness=min(each.thickness, 3), hardness=each.hardness, grain=grain))
    return stacks


def as_arrays(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Each as (pit, layer)."""
    thickness, _, squash = tabulated(stacks_of(table))
    hardness, grain = np.ones_like(thickness), np.full(thickness.shape, -1)
    places = table["row"], table.groupby("row").cumcount()
    hardness[places], grain[places] = table["hardness"], pd.Index(FITTED_GRAINS).get_indexer(table["grain"])
    return {"thickness": thickness, "squash": squash, "hardness": hardness, "grain": grain}


@jax.jit
def predicted(logs: dict[str, jax.Array], pits: dict[str, np.ndarray]) -> jax.Array:
    strength = logs["fist"] + logs["factor"] * (pits["hardness"] - 1) + jnp.append(logs["grains"], 0)[pits["grain"]]
    layers = Layers.of(pits["thickness"], jnp.exp(strength), pits["squash"])
    return layers.sinkage(BOOT_PRESSURE, jnp.exp(logs["residual"]))


def fit(pits: dict[str, np.ndarray], observed: np.ndarray) -> dict[str, np.ndarray]:
    """The constants with the least mean absolute error, rounded as they are shipped."""
    logs = {"fist": np.log(BOOT_PRESSURE), "factor": np.log(2), "residual": np.log(0.5)}
    logs["grains"] = np.zeros(len(FITTED_GRAINS))
    slope = jax.jit(jax.grad(lambda logs, pits, observed: jnp.abs(predicted(logs, pits) - observed).mean()))
    optimiser = optax.adam(optax.cosine_decay_schedule(0.02, STEPS))
    state, update = optimiser.init(logs), jax.jit(optimiser.update)
    for rows in np.random.default_rng(0).integers(len(observed), size=(STEPS, PITS_A_STEP)):
        change, state = update(slope(logs, {name: each[rows] for name, each in pits.items()}, observed[rows]), state)
        logs = optax.apply_updates(logs, change)
    return {name: np.exp(np.array(log, float)).round(-2 if name == "fist" else 2) for name, log in logs.items()}


def by_rule(pits: dict[str, np.ndarray]) -> np.ndarray:
    resistance = RULE_FACTOR ** (pits["hardness"] - 1)
    above = np.cumsum(resistance * pits["thickness"], axis=1) - resistance * pits["thickness"]
    return np.clip((RULE_SUM - above) / resistance, 0, pits["thickness"]).sum(axis=1)


def module(constants: dict[str, np.ndarray], table: pd.DataFrame) -> str:
    """With how the layers of these pits follow one another, for the terrain `layered`."""
    hardness = table["hardness"].round().astype(int)
    above = hardness.groupby(table["row"]).shift(fill_value=0)
    follows = pd.crosstab(above, hardness, normalize="index").round(3)
    sizes = np.log(table["thickness"]).groupby(hardness).agg(["mean", "std"]).round(2)
    rows = "".join(f"    {row},\n" for row in follows.to_numpy().tolist())
    grains = ", ".join(f'"{name}": {factor}' for name, factor in zip(FITTED_GRAINS, constants["grains"], strict=True))
    return f'''"""Fitted by benchmarks/field_validation.py to {CREDIT}."""

FIST_STRENGTH = {constants["fist"]}  # Pa of a foot's pressure that each metre of hardness F bears
HARDNESS_FACTOR = {constants["factor"]}  # for each step of hand hardness
RESIDUAL_SHARE = {constants["residual"]}  # of its strength that crushed snow keeps
GRAIN_FACTORS = {{{grains}}}

# The chance of each hardness, from {HARDNESSES[0]} to {HARDNESSES[-1]}: at the surface, and then under each of those.
NEXT_HARDNESS = [
{rows}]  # fmt: skip
LOG_THICKNESS_MEANS = {sizes["mean"].tolist()}  # by hardness, of metres
LOG_THICKNESS_STDS = {sizes["std"].tolist()}
'''


def draw(observed: np.ndarray, models: dict[str, np.ndarray], scores: pd.DataFrame, season: str, folder: Path) -> None:
    figure, axes = style.panels(1, len(models), 2.7, sharex=True, sharey=True)
    for panel, (name, sinkage) in zip(axes, models.items(), strict=True):
        error, rank = scores.loc[name, ["mean_error_cm", "rank_correlation"]]
        panel.hexbin(100 * sinkage, 100 * observed, gridsize=24, extent=(0, 120, 0, 120), cmap="Blues", bins="log")
        panel.axline((0, 0), slope=1, color=style.GREY, linewidth=0.7)
        ranked = f", rank correlation {rank:.2f}" if np.isfinite(rank) else ""
        panel.set(title=f"{name}\nerror {error:.1f} cm{ranked}", xlabel="Predicted, cm", xlim=(0, 120), ylim=(0, 120))
    axes[0].set_ylabel("Observer's boot sank, cm")
    figure.suptitle(f"{season}, which the fit never saw: {len(observed):,} of {CREDIT}", size=8)
    figure.savefig(folder / "pits.png", dpi=170)


def main(path: Path, folder: Path) -> None:
    table = read(path)
    pits, first = as_arrays(table), table.groupby("row").first()
    season, observed = first["season"].max(), first["boot_penetration_cm"].to_numpy() / 100
    is_tested = (first["season"] == season).to_numpy()
    known, tested = ({name: each[rows] for name, each in pits.items()} for rows in (~is_tested, is_tested))
    constants = fit(known, observed[~is_tested])
    models = {
        "Fixed sinkage": np.full(is_tested.sum(), np.median(observed[~is_tested])),
        "Two-number rule": by_rule(tested),
        "The simulator's law": np.array(predicted(jax.tree.map(np.log, constants), tested)),
    }
    errors = {name: 100 * np.abs(each - observed[is_tested]).mean() for name, each in models.items()}
    ranks = {name: spearmanr(each, observed[is_tested])[0] for name, each in models.items() if np.ptp(each)}
    scores = pd.DataFrame({"mean_error_cm": errors, "rank_correlation": ranks}).assign(pits=is_tested.sum())
    print(scores.round(3))
    folder.mkdir(parents=True, exist_ok=True)
    scores.to_csv(folder / "pits.csv", index_label="model", float_format="%.4g")
    (folder / "fitted.py").write_text(module(constants, table[table["season"] != season]), encoding="utf-8")
    with matplotlib.rc_context(style.STYLE):
        draw(observed[is_tested], models, scores, season, folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
