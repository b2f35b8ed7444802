"""The smoke experiment on a real single-node SLURM. Opt in with SNOW_RL_TEST_SLURM=1, as root.

It needs Debian's slurmctld, slurmd, slurm-client, munge and iproute2, and the `slurm` extra. The daemons live in a
network namespace that has only loopback.
"""

import os
import platform
import re
import stat
import subprocess
import sys
import time

import pytest
import yaml
from snow_rl.checkpoint import storage
from snow_rl.resources import ROOT

pytestmark = pytest.mark.skipif(os.environ.get("SNOW_RL_TEST_SLURM") != "1", reason="SNOW_RL_TEST_SLURM is not 1")

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000 Gres=gpu:2
PartitionName=main Nodes={host} Default=YES State=UP
"""


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return result


@pytest.fixture
def cluster(tmp_path):
    """Yields the prefix that runs a command on the cluster."""
    folder = tmp_path / "slurm"
    for name in ("state", "spool", "bin"):
        (folder / name).mkdir(parents=True)
    (folder / "slurm.conf").write_text(CONFIG.format(host=platform.node().split(".")[0], folder=folder))
    for index in range(2):  # stand-ins for GPUs, which SLURM only counts
        os.mknod(folder / f"gpu{index}", stat.S_IFCHR | 0o600, os.makedev(1, 3))
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-1]\n")
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    # Jobs lose SLURM_CONF, and this cluster's file is not in the usual place.
    for tool in ("srun", "scontrol"):
        (folder / "bin" / tool).write_text(f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec /usr/bin/{tool} "$@"\n')
        (folder / "bin" / tool).chmod(stat.S_IRWXU)

    setup = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo ready && exec sleep infinity"
    daemons = [subprocess.Popen(["unshare", "--net", "sh", "-c", setup], stdout=subprocess.PIPE)]
    try:
        assert daemons[0].stdout.readline() == b"ready\n"
        variables = [f"SLURM_CONF={folder}/slurm.conf", f"PATH={folder}/bin:{os.environ['PATH']}"]
        inside = ["nsenter", f"--net=/proc/{daemons[0].pid}/ns/net", "env", *variables]
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        daemons.append(
            subprocess.Popen([*inside, "munged", "-F", "--force", f"--socket={folder}/munge.socket", *files])
        )
        wait_for((folder / "munge.socket").exists)
        daemons += [subprocess.Popen([*inside, daemon, "-D"]) for daemon in ("slurmctld", "slurmd")]
        wait_for(lambda: b"idle" in subprocess.run([*inside, "sinfo"], capture_output=True).stdout, 30)
        yield inside
        subprocess.run([*inside, "scancel", "--me"])
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


def test_a_cancelled_job_is_resubmitted_and_resumes(cluster, tmp_path):
    # The shipped profile, as a site would adapt it. A config with `device: gpu` would need a real one.
    profile = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())
    profile["set-resources"]["train_baseline"]["gpu"] = 1
    (tmp_path / "site").mkdir()
    (tmp_path / "site/config.yaml").write_text(yaml.safe_dump(profile))
    arguments = "--workflow-profile site --configfile configs/smoke.yaml --seconds-between-status-checks 2"
    arguments += " --slurm-init-seconds-before-status-checks 2 --slurm-keep-successful-logs"
    longer = ["--config", "pretrain={ppo: {steps: 102400}}"]
    command = [*cluster, sys.executable, "-m", "snow_rl", "run", *arguments.split(), *longer]
    workflow = subprocess.Popen(command, cwd=tmp_path)
    try:
        events = "results/_store/progress/train_baseline/*/*/events.*"
        wait_for(
            lambda: workflow.poll() is not None or any(path.stat().st_size > 5000 for path in tmp_path.glob(events))
        )
        queue = subprocess.check_output([*cluster, "squeue", "-h", "-o", "%i %k"], text=True)
        job = re.search(r"(\d+) rule_train_baseline", queue)[1]
        requests = subprocess.check_output([*cluster, "scontrol", "show", "job", job], text=True)
        subprocess.run([*cluster, "scancel", job], check=True)
        assert workflow.wait(900) == 0
    finally:
        workflow.kill()
    for request in (r"gpu[:=]1\b", r"NumCPUs=8\b", "MinMemoryNode=16000M", "TimeLimit=04:00:00"):
        assert re.search(request, requests), requests
    logs = sorted(tmp_path.glob(".snakemake/slurm_logs/rule_train_baseline/**/*.log"), key=lambda path: int(path.stem))
    first, second = (path.read_text() for path in logs)
    assert re.search(r"saved at step ([\d,]+)", first)[1] == re.search(r"continuing from step ([\d,]+)", second)[1]
    assert storage.load(tmp_path / "results/smoke/baseline").manifest["steps"] == 102400
    assert (tmp_path / "results/smoke/figures/terrains.png").is_file()
