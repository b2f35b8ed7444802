"""Time this checkout's last commit beside an earlier one. Each gets a fresh clone and starts with no stored programs.

    uv run python benchmarks/release_ratio.py FOLDER [--against COMMIT] [--only evaluate pipeline tests]

All of it takes about an hour on two cores. What FOLDER already holds is not measured again.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from snow_rl.resources import ROOT

RELEASE = "58f9f48"


def seconds(clone: Path, programs: str, *command: str) -> float:
    environment = os.environ | {"XDG_CACHE_HOME": programs}
    started = time.perf_counter()
    subprocess.run([clone / ".venv/bin" / command[0], *command[1:]], cwd=clone, env=environment, check=True)
    return time.perf_counter() - started


def evaluate(clone: Path, programs: str) -> dict[str, float]:
    command = "snow-rl", "evaluate", "reference-snow", "--terrain", "deep", "--episodes", "8"
    first, *later = (seconds(clone, programs, *command) for _ in range(4))
    return {"evaluate, the first time": first, "evaluate, again": pd.Series(later).median()}


def pipeline(clone: Path, programs: str) -> dict[str, float]:
    return {"pipeline": seconds(clone, programs, "snakemake", "--cores", "all")} | jobs(clone)


def jobs(clone: Path) -> dict[str, float]:
    def job(pattern: str) -> float:
        timings = (clone / "results/_store/logs").glob(f"{pattern}/**/*.tsv")
        return sum(pd.read_table(timing)["s"].item() for timing in timings)

    (metrics,) = clone.glob("results/*/finetuned/full/seed0/metrics.csv")
    return {
        "baseline": job("train_baseline"),
        "scoring full": job("evaluate/full"),
        "a million steps of fine-tuning": 1e6 / pd.read_csv(metrics)["steps_per_second"].median(),
    }


def tests(clone: Path, programs: str) -> dict[str, float]:
    return {"tests": seconds(clone, programs, "pytest", "-q")}


def measured(folder: Path, commit: str, part: str) -> dict[str, float]:
    clone, record = folder / commit, folder / f"{commit}-{part}.json"
    if not clone.exists():
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        subprocess.run(["git", "checkout", "--quiet", commit], cwd=clone, check=True)
        subprocess.run([os.environ.get("UV", "uv"), "sync", "--quiet"], cwd=clone, check=True)
    if not record.exists():
        with tempfile.TemporaryDirectory() as programs:
            record.write_text(json.dumps(PARTS[part](clone, programs)))
    return json.loads(record.read_text())


PARTS = {"evaluate": evaluate, "pipeline": pipeline, "tests": tests}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--against", default=RELEASE)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    head = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=ROOT, text=True).strip()
    sides = {options.against: {}, head: {}}
    for part in options.only:
        for commit, results in sides.items():
            results |= measured(options.folder.resolve(), commit, part)
    table = pd.DataFrame(sides).rename_axis("seconds")
    table.assign(share=table[head] / table[options.against]).round(2).to_markdown(sys.stdout)
    print()
