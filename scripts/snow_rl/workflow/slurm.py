"""Requeue preempted jobs. Where SLURM cancels them instead, Snakemake's plugin would wait for them for ever."""

import subprocess
import sys
import threading
import time
from pathlib import Path

INTERVAL = 30.0  # seconds; SLURM forgets a job MinJobAge after its end, which is 300 s by default


def preempted() -> set[str]:
    """The ids of this folder's preempted jobs. The plugin starts each job's comment with `rule_`."""
    command = ["squeue", "--me", "--states=PREEMPTED", "--noheader", "--format=%i|%k|%Z"]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    jobs = [line.split("|", 2) for line in lines]
    return {job[0] for job in jobs if job[2:] == [str(Path.cwd())] and job[1].startswith("rule_")}


def requeue(jobs: set[str]) -> None:
    for job in sorted(jobs):
        print(f"SLURM job {job} was preempted; requeueing it", file=sys.stderr)
        subprocess.run(["scontrol", "requeue", job])


def watch_for_preemption() -> None:
    of_earlier_runs = preempted()

    def watch() -> None:
        while True:
            time.sleep(INTERVAL)
            requeue(preempted() - of_earlier_runs)

    threading.Thread(target=watch, daemon=True).start()
