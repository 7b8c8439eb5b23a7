import os
from pathlib import Path

import pytest

from surfcast.episode import ShellLimits, SurfEnvironment
from tests.episode.support import TASK, small_archive, unprepared  # noqa: F401

# Small, so that the tests can pass them quickly.
LIMITS = ShellLimits(
    max_seconds=120,
    output_bytes=1024**2,
    memory_bytes=600 * 1024**2,
    processes=20,
    disk_bytes=8 * 1024**2,
)


@pytest.fixture(scope="session")
def db(built_once):
    # tests/hosts runs these tests again on slower hosts, and builds the archive for them.
    given = os.environ.get("SURFCAST_TEST_EPISODES_DB")
    return Path(given) if given else small_archive(built_once)


@pytest.fixture(scope="session")
def environment(db):
    with SurfEnvironment(db, shell_limits=LIMITS) as shared:
        yield shared


@pytest.fixture
def episode(environment):
    with environment.start(TASK) as started:
        yield started


@pytest.fixture(scope="module")
def shared_episode(environment):
    """For tests that neither submit nor mind each other's files."""
    with environment.start(TASK) as started:
        yield started
