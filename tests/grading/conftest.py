from contextlib import closing

import pytest

from surfcast.grading.grader import Grader
from surfcast.sandbox import open_executor, snapshot


@pytest.fixture(scope="session")
def executor():
    with open_executor() as warm:
        yield warm


@pytest.fixture
def check(empty_db, executor):
    def run(folder):
        with snapshot(folder) as submission, closing(Grader(empty_db, executor)) as grader:
            return grader.check(submission)

    return run
