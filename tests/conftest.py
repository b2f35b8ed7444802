import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=20, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def outside_data():
    """Checkpoints that other people's code wrote."""
    if "SNOW_RL_TEST_DATA" not in os.environ:
        pytest.skip("SNOW_RL_TEST_DATA is not set")
    return Path(os.environ["SNOW_RL_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def baseline():
    from snow_rl.checkpoint import storage

    return storage.load("reference")


@pytest.fixture(scope="session", autouse=True)
def compiled_programs():
    from snow_rl.physics.compiled import keep_compiled_programs

    keep_compiled_programs()
