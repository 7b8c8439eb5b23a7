import fcntl
import os
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest

from surfcast import archive
from tests.support import REAL_DATA


@pytest.fixture(autouse=True)
def _no_ambient_archive(monkeypatch):
    monkeypatch.delenv("SURFCAST_DB", raising=False)


@pytest.fixture(scope="session")
def folder_of_all_workers(tmp_path_factory):
    """Suites that are given the same $SURFCAST_TEST_FOLDER share it too, if their libraries do."""
    if shared := os.environ.get("SURFCAST_TEST_FOLDER"):
        folder = Path(shared, f"duckdb-{version('duckdb')}-numpy-{version('numpy')}-{os.getuid()}")
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    folder = tmp_path_factory.getbasetemp()
    return folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder


@pytest.fixture(scope="session", autouse=True)
def _no_use_of_the_users_cache(folder_of_all_workers):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder_of_all_workers / "cache"))
        yield


@pytest.fixture(scope="session")
def built_once(folder_of_all_workers):
    """built_once(name, build) calls build(path) once for all workers and returns the path."""

    def get(name, build):
        path = folder_of_all_workers / name
        with path.with_name(f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                build(path)
        return path

    return get


@pytest.fixture
def in_process(monkeypatch):
    """Make every run inside this process, for a test that is not about the sandbox."""
    from benchmarks.in_process import InProcess
    from surfcast.sandbox import RunOptions

    monkeypatch.setattr(RunOptions, "open", InProcess.open)


def _build_empty(path):
    with archive.creating(path):
        pass


def _build_hand_case(path):
    from tests.hand_case import fill

    with tempfile.TemporaryDirectory() as name:
        draft = Path(name, "hand.duckdb")
        _build_empty(draft)
        shutil.copy(fill(draft, Path(name)), path)


def _build_demo(path):
    from surfcast.worlds.demo import build_demo

    build_demo(path)


def _build_real(path):
    from surfcast.data.hindsight import hindsight
    from surfcast.data.ingest import ingest

    ingest(REAL_DATA / "ndbc", db=path)
    hindsight(db=path)


@pytest.fixture
def empty_db(built_once, tmp_path):
    """This test's own archive, with the catalog and nothing else."""
    return shutil.copy(built_once("empty.duckdb", _build_empty), tmp_path / "own.duckdb")


@pytest.fixture
def hand_db(built_once, tmp_path):
    """This test's own archive, with the rows of tests/hand_case.py."""
    return shutil.copy(built_once("hand.duckdb", _build_hand_case), tmp_path / "own.duckdb")


@pytest.fixture(scope="session")
def demo_db(built_once):
    """The whole demo archive, shared by all tests. Grade on it, but do not change its data."""
    return built_once("demo.duckdb", _build_demo)


@pytest.fixture(scope="session")
def real_db(built_once):
    """The real buoy files with hindsight guidance, shared like `demo_db`."""
    if not REAL_DATA.is_dir():
        pytest.skip("no real data files: set SURFCAST_REAL_DATA to their folder")
    return built_once("real.duckdb", _build_real)
