"""Training survives being killed."""

import errno
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import filelock
import jax.numpy as jnp
import numpy as np
import pytest
from builders import Probe, aim, probe_trainer
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.errors import SnowError
from snow_rl.ppo import loop
from snow_rl.ppo.iteration import Trainer

# Saving at every iteration takes most of the time, so most kills land inside a save.
RUN = """
import sys
from pathlib import Path
from builders import probe_trainer
from snow_rl.checkpoint.manifest import weights_digest
from snow_rl.ppo.loop import train
from snow_rl.tasks.halfcheetah import HalfCheetah

trainer = probe_trainer(HalfCheetah(), 120, environments=8, unroll=32, normalise_rewards=True, schedule="kl")
trained, metrics = train(trainer, 3, Path(sys.argv[1]), save_every=0)
print(weights_digest(trained), metrics.drop(columns=["seconds", "steps_per_second"]).to_csv())
"""


def start(folder):
    command = [sys.executable, "-c", RUN, folder]
    return subprocess.Popen(
        command, cwd=Path(__file__).parent, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def saved_at(folder):
    return (folder / loop.STATE_NAME).exists() and (folder / loop.STATE_NAME).stat().st_mtime_ns


def test_a_run_killed_again_and_again_ends_bit_for_bit_like_an_unbroken_one(tmp_path):
    unbroken, folder, chance = start(tmp_path / "unbroken"), tmp_path / "broken", random.Random(0)
    for how, mid_save in ((signal.SIGKILL, False), (signal.SIGKILL, True), (signal.SIGTERM, False)):
        before, process = saved_at(folder), start(folder)
        while saved_at(folder) == before:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        time.sleep(chance.uniform(0, 0.1))
        while mid_save and process.poll() is None and not any(folder.glob(".partial-*/new")):
            pass
        process.send_signal(how)
        message = process.communicate()[1]
        assert process.returncode != 0 and ("stopped and saved" in message) == (how == signal.SIGTERM)
    expected = unbroken.communicate()[0]
    assert expected and start(folder).communicate()[0] == expected
    assert not list(folder.glob(".partial-*"))


def test_a_full_disk_stops_the_run_and_keeps_the_earlier_save(tmp_path, monkeypatch):
    trainer, save, calls = probe_trainer(Probe(aim), 6), np.savez, []

    def fills_up(file, **arrays):
        calls.append(file)
        if len(calls) == 3:
            file.write(b"half a file")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(file, **arrays)

    monkeypatch.setattr(np, "savez", fills_up)
    with pytest.raises(SnowError, match="No space left"):
        loop.train(trainer, 0, tmp_path / "full", save_every=0)
    resumed, _ = loop.train(trainer, 0, tmp_path / "full", save_every=0)
    assert len(calls) == 3 + 4
    assert weights_digest(resumed) == weights_digest(loop.train(trainer, 0, tmp_path / "roomy")[0])


def test_state_of_another_run_or_a_damaged_one_is_refused(tmp_path):
    trainer = probe_trainer(Probe(aim), 2)
    loop.train(trainer, 0, tmp_path)
    assert list(tmp_path.glob("events.out.tfevents*"))
    for other, seed, task in ((trainer, 1, None), (trainer, 0, "deeper"), (probe_trainer(Probe(aim), 3), 0, None)):
        with pytest.raises(SnowError, match="other settings"):
            loop.train(other, seed, tmp_path, task_definition=task)
    (tmp_path / loop.STATE_NAME).write_bytes((tmp_path / loop.STATE_NAME).read_bytes()[:-100])
    with pytest.raises(SnowError, match="damaged"):
        loop.train(trainer, 0, tmp_path)


def test_a_second_writer_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "LOCK_PATIENCE", 0.1)
    with filelock.FileLock(tmp_path / "lock"), pytest.raises(SnowError, match="another process"):
        loop.train(probe_trainer(Probe(aim)), 0, tmp_path)


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_state(tmp_path):
    task = Probe(lambda cue, action, step: (jnp.where(step > 16, 1e30, 0.0), False), episode_length=100)
    with pytest.raises(SnowError, match=r"became (inf|nan) at step 768"):
        loop.train(probe_trainer(task), 0, tmp_path)
    with np.load(tmp_path / loop.STATE_NAME) as saved:
        assert len(saved["history"]) == 2
        assert all(np.isfinite(saved[name]).all() for name in saved if name.startswith("state/"))


def test_training_refuses_weights_that_were_not_verified(tmp_path):
    with pytest.raises(SnowError, match="step 0"):
        loop.train(probe_trainer(Probe(aim)), 0, tmp_path, starts_as="0" * 64)


def test_step_counts_pass_32_bits(tmp_path):
    trainer = probe_trainer(Probe(aim), 2)
    start = trainer.start.normaliser
    object.__setattr__(start, "count", 2**32 - 100)
    trainer = Trainer(trainer.task.whole, trainer.start, trainer.settings)
    assert loop.train(trainer, 0, tmp_path)[0].normaliser.count == 2**32 + 412
    huge = probe_trainer(Probe(aim), environments=8192, unroll=1024, steps=2**33)
    assert loop._row(huge, {}, [{"seconds": 0}] * 1023, 0)["steps"] == 2**33
