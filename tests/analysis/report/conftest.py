import shutil
from datetime import timedelta

import pytest

from surfcast import RunOptions, archive, grade_many, new, rescore, write_report
from surfcast.worlds.demo import build_demo
from tests.support import utc

SPOTS = ["ehukai", "canoes"]
# One in each of five blocks of ten days, which is the least that gives an interval.
TIMES = [utc("2024-01-16 18:00") + timedelta(days=10 * step) for step in range(5)]


def _build(path):
    draft = path.with_name("report-draft.duckdb")
    build_demo(draft, start=utc("2024-01-01"), end=utc("2024-03-05"), spots=SPOTS)
    new(path.with_name("starter"))
    path.with_name("broken.py").write_text("raise SystemExit(1)")
    programs = [path.with_name("starter"), "persistence", path.with_name("broken.py")]
    options = RunOptions(jobs=1)
    grades = list(grade_many(programs, db=draft, spots=SPOTS, issue_times=TIMES, options=options))
    rescore(grades[0].grade_id, db=draft, rules="v2")
    with archive.writing(draft) as connection:
        connection.execute(
            "update grade_records set program = "
            "parse_filename(program, true) || if(rules = 'v2', '-v2', '')"
        )
    draft.rename(path)


@pytest.fixture(scope="session")
def shared_graded(built_once):
    """An archive with the grades starter, persistence, broken and starter-v2. Only read it."""
    return built_once("report.duckdb", _build)


@pytest.fixture(scope="session")
def starter_page(shared_graded, built_once):
    """The file of the report on the grade starter."""
    return built_once("starter.html", lambda path: write_report("starter", path, db=shared_graded))


@pytest.fixture
def graded(shared_graded, tmp_path):
    """This test's own copy of `shared_graded`."""
    return shutil.copy(shared_graded, tmp_path / "own.duckdb")
