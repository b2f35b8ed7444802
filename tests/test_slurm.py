"""The workflow on a real single-node SLURM. Opt in with SNOW_RL_TEST_SLURM=1, as root.

It needs Debian's slurmctld, slurmd, slurm-client, munge and iproute2, and the `slurm` extra. The daemons live in a
network namespace that has only loopback.
"""

import contextlib
import os
import platform
import re
import stat
import subprocess

import pytest
import yaml
from installation import Installation, wait_for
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
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName={host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000 Gres=gpu:2
PartitionName=main Nodes={host} Default=YES State=UP
PartitionName=urgent Nodes={host} PriorityTier=2 State=UP
"""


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


@pytest.fixture
def installed(cluster, tmp_path):
    """With the shipped profile, as a site would adapt it. A config with `device: gpu` would need a real one."""
    installed = Installation.build(tmp_path)
    installed.python[:0] = cluster
    profile = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())
    profile["set-resources"]["train_baseline"]["gpu"] = 2
    profile |= {"seconds-between-status-checks": 2, "slurm-init-seconds-before-status-checks": 2}
    (installed.work / "site").mkdir()
    (installed.work / "site/config.yaml").write_text(yaml.safe_dump(profile | {"slurm-keep-successful-logs": True}))
    return installed


@contextlib.contextmanager
def running_to_its_end(installed, *arguments):
    workflow = installed.spawn("snow_rl", "run", *arguments, "--workflow-profile", "site")
    try:
        yield workflow
        printed = workflow.communicate(timeout=900)[0]
        assert workflow.returncode == 0, printed
    finally:
        workflow.kill()


def baseline_job(cluster):
    queue = subprocess.check_output([*cluster, "squeue", "-h", "-o", "%i %k"], text=True)
    return re.search(r"(\d+) rule_train_baseline", queue)[1]


def test_a_cancelled_job_is_resubmitted_and_resumes(cluster, installed):
    arguments = "results/smoke/baseline", "--configfile", "configs/smoke.yaml", "--config", "pretrain.ppo.steps=102400"
    with running_to_its_end(installed, *arguments) as workflow:
        events = "progress/train_baseline/*/*/events.*"
        wait_for(lambda: workflow.poll() or any(path.stat().st_size > 5000 for path in installed.store.glob(events)))
        subprocess.run([*cluster, "scancel", baseline_job(cluster)], check=True)
    logs = installed.work.glob(".snakemake/slurm_logs/rule_train_baseline/**/*.log")
    first, second = (path.read_text() for path in sorted(logs, key=lambda path: int(path.stem)))
    assert re.search(r"saved at step ([\d,]+)", first)[1] == re.search(r"continuing from step ([\d,]+)", second)[1]
    assert storage.load(installed.results / "baseline").manifest["steps"] == 102400


def test_an_experiment_gets_its_resources_and_outlasts_a_preemption(cluster, installed):
    installed.fake_the_stages()
    (installed.work / "hold-train_baseline").touch()
    with running_to_its_end(installed, "--configfile", "configs/smoke.yaml") as workflow:
        wait_for(lambda: workflow.poll() or "train_baseline" in dict(installed.started()))
        job = baseline_job(cluster)
        requests = subprocess.check_output([*cluster, "scontrol", "show", "job", job], text=True)
        urgent = "sbatch --wait --partition=urgent --cpus-per-task=16 --output=/dev/null --wrap=true"
        subprocess.run([*cluster, *urgent.split()], check=True, timeout=120)
        (installed.work / "hold-train_baseline").unlink()
    for request in (r"gpu[:=]2\b", r"NumNodes=1\b", r"NumCPUs=8\b", "MinMemoryNode=16000M", "TimeLimit=04:00:00"):
        assert re.search(request, requests), requests
    assert [stage for stage, _ in installed.started()].count("train_baseline") == 2
    assert (installed.results / "figures/table.md").is_file()
