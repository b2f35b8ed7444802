"""Back into the user's trainer, in an environment with the lowest versions that pyproject.toml accepts."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

PYTHON = os.environ.get("SNOW_RL_TEST_OLD_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON, reason="SNOW_RL_TEST_OLD_PYTHON is not set")


def run_there(folder, *arguments):
    command = [Path(PYTHON).absolute(), *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    return json.loads(result.stdout.splitlines()[-1])


def test_braxs_trainer_resumes_an_expanded_checkpoint_at_its_old_return(tmp_path):
    report = run_there(tmp_path, Path(__file__).with_name("round_trip.py"))
    print(report)
    untrained, trained = report["trained"]
    assert trained > untrained / 2  # returns are negative, and a policy that learnt nothing would prove nothing
    at_step_0, later = report["resumed"]
    assert at_step_0 == pytest.approx(report["old"], rel=1e-5)
    assert later > untrained / 2 and report["new_rows"] > 0
    np.testing.assert_allclose(report["resumed_stds"], report["old_stds"], rtol=0.1)  # saved in EMA form


def test_the_simulator_runs_there_too(tmp_path):
    command = "-m snow_rl evaluate reference-snow --terrain deep --episodes 2 --json"
    assert run_there(tmp_path, *command.split())["upright"] == 1


@pytest.mark.skipif(not os.environ.get("SNOW_RL_TEST_SLOW"), reason="it compiles for minutes")
def test_braxs_trainer_resumes_the_expanded_baseline_on_snow(tmp_path):
    command = [Path(PYTHON).absolute(), Path(__file__).parents[1] / "examples" / "brax_ppo.py", "3000", "16"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    lengths = [float(line.split()[2]) for line in printed.splitlines()[-3:]]
    assert min(lengths) > 250  # a policy that had not been restored would fall within 60 steps
