import pytest

from surfcast.episode import SurfEnvironment
from tests.episode.support import small_archive, unprepared  # noqa: F401


@pytest.fixture(scope="session")
def db(built_once):
    """Tests share it, so each records under models and evaluations of its own."""
    return small_archive(built_once)


@pytest.fixture(scope="session")
def environment(db):
    with SurfEnvironment(db) as shared:
        yield shared
