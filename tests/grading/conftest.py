import shutil
from contextlib import closing
from functools import cache

import pytest

from surfcast.grading.grader import Grader
from surfcast.sandbox import RunOptions, snapshot
from tests.conftest import _build_empty
from tests.submissions import honest


def warm_for_honest(tmp_path_factory):
    with snapshot(honest(tmp_path_factory.mktemp("warm"))) as submission:
        return RunOptions().open([submission])


@pytest.fixture(scope="session")
def executor(tmp_path_factory):
    with warm_for_honest(tmp_path_factory) as warm:
        yield warm


@pytest.fixture(scope="session")
def unprepared_executor(tmp_path_factory):
    """A second executor, which is never told what runs to expect."""
    with warm_for_honest(tmp_path_factory) as warm:
        yield warm


@pytest.fixture(scope="module")
def check(built_once, tmp_path_factory, executor):
    """Runs the checks on a folder. They record nothing, so one grader serves them all."""
    db = shutil.copy(
        built_once("empty.duckdb", _build_empty), tmp_path_factory.mktemp("check") / "own.duckdb"
    )
    with closing(Grader(db, executor)) as grader:
        # Every program meets the same probes, so their folders are written once.
        grader._stage_checks = cache(grader._stage_checks)

        def run(folder):
            with snapshot(folder) as submission:
                return grader.check(submission)

        yield run
