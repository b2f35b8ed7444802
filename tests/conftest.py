import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from snow_rl.hardware import collect_garbage_seldom

# Most tests spend their time compiling, which this shortens. Their subprocesses inherit it.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or the first worker takes most of a GPU

collect_garbage_seldom()
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=20, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

LONGEST_FILES = "test_parity.py", "test_workflow.py", "test_smoke.py", "test_reference.py", "test_snow_task.py"


def pytest_collection_modifyitems(items):
    """The short files come last, so that both workers end together."""
    items.sort(key=lambda item: item.path.name not in LONGEST_FILES)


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
def jax_as_jobs_have_it():
    from snow_rl.physics import choose_backend

    choose_backend()


@pytest.fixture
def optimised():
    """For a test that runs its programs for longer than it compiles them."""
    import jax

    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", False)
    yield
    jax.config.update("jax_disable_most_optimizations", before)
