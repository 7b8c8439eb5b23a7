"""An archive's own years, and all that follows them."""

import shutil

import pyarrow.parquet as pq
import pytest

from surfcast import archive
from surfcast.archive import Years
from surfcast.archive.shadow import overlay, shadow_with_query
from surfcast.data.archives import init, years_of
from surfcast.data.coverage import coverage
from surfcast.data.export import export
from surfcast.data.fetch import estimate_fetch
from surfcast.episode.prompting import prompts
from surfcast.errors import InputError
from surfcast.forecasters.submissions import first_withheld_year
from surfcast.forecasters.tasks import tasks
from surfcast.grading.probes import build_probes, read_coast
from surfcast.grading.tasks import TaskBook
from surfcast.sandbox import snapshot

# Ten days of January in each of 2012-2015. A report's height tells its year, and 2015 has none.
ROWS = """
    create temp table hours as
    select year, make_timestamptz(year, 1, 10, 0, 0, 0, 'UTC') + to_hours(hour) as instant, hour
    from range(2012, 2016) as years (year), range(240) as steps (hour);
    insert into guidance (point_id, valid_at, hs_m, tp_s, dir_deg)
    select 'oahu-north', instant, 2, 12, 310 from hours;
    insert into buoys select '51201', instant, instant, 1 + hour / 100, 12, 310, 'table' from hours;
    insert into surf_reports
    select 'sunset-beach', instant, instant, year - 2000, year - 2000, 'table'
    from hours where hour % 24 = 21 and year < 2015;
"""
TASK = "train_sunset-beach_q1"


@pytest.fixture
def db(empty_db):
    with archive.writing(empty_db) as connection:
        connection.execute(ROWS)
        archive.note_data_change(connection, "real")
    return empty_db


@pytest.mark.slow
def test_an_archive_with_no_task_says_which_years_would_do(db, caplog):
    advice = (
        "The archive's years are 2024 and 2025, but its data would give tasks in 2012-2015, and "
        "has surf reports in 2012-2014. To use those, run "
        "`surfcast init --train-year 2013 --test-year 2014`."
    )
    assert coverage(db).advice == advice
    assert not tasks(db, split="test")
    assert advice in caplog.text
    with archive.reading(db) as connection, pytest.raises(InputError, match="--train-year 2013"):
        TaskBook(connection).default()


@pytest.mark.slow
def test_draws_follow_the_years_and_those_of_a_year_that_changed_are_dropped(db):
    def drawn_years():
        return {(task.split, time.year) for task in tasks(db) for time in task.issue_times}

    init(db, train_year=2013)
    assert drawn_years() == {("train", 2013), ("test", 2014)}
    init(db)
    assert years_of(db) == Years(2013, 2014)
    init(db, train_year=2013, test_year=2015)
    assert drawn_years() == {("train", 2013), ("test", 2015)}


def test_nothing_from_the_train_year_on_reaches_an_export_a_baseline_or_a_program(db, tmp_path):
    export(mine := tmp_path / "mine", db=db)
    init(db, test_year=2014)
    export(mine / "later", db=db)
    assert set(pq.read_table(mine / "later/surf_reports.parquet")["low_ft"].to_pylist()) == {12}
    assert "in 2013 or later" in (mine / "later/README.md").read_text()
    with pytest.raises(InputError, match="2013 is withheld"):
        export(tmp_path / "refused", db=db, years=[2013])

    with archive.reading(db) as connection:
        shadow_with_query(
            connection,
            "grade_runs",
            "select 'g' as grade_id, 'sunset-beach' as spot, '2014-01-12 00:00Z' as issue_time",
        )
        normals = "select distinct climatology from rules_v3.climatology where channel = 'surf'"
        assert connection.execute(normals).fetchall() == [(12,)]

    (mine / "forecast.py").touch()
    with snapshot(mine, first_withheld_year=lambda: first_withheld_year(db)) as copy:
        assert copy.left_out == ("buoys.parquet", "guidance.parquet", "surf_reports.parquet")


def test_prompts_probes_and_fetch_follow_the_years_and_worlds_keep_their_own(db, tmp_path):
    init(db, train_year=2013)
    own, world = prompts([TASK, "test_easy_1"], db=db).values()
    assert "quarter 1 of 2013" in own
    assert "no data from 2013 or later" in own
    assert "202" not in own
    assert "across 2025" in world
    assert "no data from 2024 or later" in world
    assert first_withheld_year(db, ["test_easy_1"]) == 2024
    assert first_withheld_year(db, ["test_easy_1", TASK]) == 2013
    # One request a month, for 2007-2014.
    assert estimate_fetch(db, sources="lifeguards")[0].requests == 12 * 8

    export(tmp_path / "world", db=db)
    with archive.reading(db) as connection:
        coast = read_coast(connection)
        overlay(connection, tmp_path / "world")
        assert archive.years(connection) == Years(2024, 2025)
    shutil.rmtree(tmp_path / "world")
    issue_time, _ = build_probes(coast, "seed", "hindsight", lambda: tmp_path / "world")
    assert issue_time.year in (2013, 2014)


@pytest.mark.parametrize("table", ["grade_records", "episode_records"])
def test_the_years_cannot_change_under_a_record(empty_db, table):
    fillers = {"VARCHAR": "'surf'", "VARCHAR[]": "[]", "TIMESTAMP WITH TIME ZONE": "now()"}
    with archive.writing(empty_db) as connection:
        kinds = [row[1] for row in connection.execute(f"describe {table}").fetchall()]
        values = ", ".join(fillers.get(kind, "0") for kind in kinds)
        connection.execute(f"insert into {table} values ({values})")
    init(empty_db, train_year=2024)
    with pytest.raises(InputError, match="years cannot change"):
        init(empty_db, train_year=2013)
    assert years_of(empty_db) == Years(2024, 2025)


def test_a_new_archive_takes_its_years_and_bad_ones_make_nothing(tmp_path):
    for years, message in [
        ({"train_year": 2015, "test_year": 2015}, "must come after"),
        ({"train_year": 15}, "from 1972 to 2099"),
        ({"test_year": "2016"}, "from 1972 to 2099"),
    ]:
        with pytest.raises(InputError, match=message):
            init(tmp_path / "new.duckdb", **years)
    assert not list(tmp_path.iterdir())
    assert years_of(init(tmp_path / "new.duckdb", train_year=2015)) == Years(2015, 2016)
