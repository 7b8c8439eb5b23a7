"""A grade that was prepared ahead, beside one that was not."""

from contextlib import closing
from dataclasses import replace

import duckdb
import pytest

import surfcast
from surfcast import archive
from surfcast.archive import blocks
from surfcast.archive.records import GRADE_TABLES, pending_records
from surfcast.grading import grader as grading
from surfcast.grading import scoring, staging
from surfcast.grading.grader import Grader
from surfcast.grading.tasks import TaskBook, plan_runs, plan_task
from surfcast.sandbox import snapshot
from tests.episode.support import TASK, small_archive
from tests.hand_case import CONSTANT, ISSUE_TIME
from tests.submissions import honest, program


def hand_backtest(db):
    with archive.reading(db) as connection:
        return plan_runs(connection, ["ehukai"], [ISSUE_TIME], None)


def graded(grader, folder, backtest):
    with snapshot(folder) as submission:
        [grade] = grader.grade([submission], backtest)
    return grade


def stored(db, grade):
    rows = {}
    with archive.reading(db) as connection:
        for table in GRADE_TABLES:
            rows[table] = connection.execute(f"""
                select columns(lambda c: c not in ('grade_id', 'graded_at', 'seconds'))::varchar
                from {table} where grade_id = '{grade.grade_id}' order by all
            """).fetchall()
    return rows


@pytest.fixture
def both_ways(executor, unprepared_executor, monkeypatch, tmp_path):
    def grade_twice(db, backtest, rules):
        folder = honest(tmp_path / "program")
        with closing(Grader(db, executor, rules, records_behind=True)) as grader:
            held = grader.prepare(backtest)
            assert held.answer_key
            with monkeypatch.context() as patched:
                # With no observations in sight, only the prepared key can give any pairs.
                patched.setattr(grading, "score", blind(scoring.score))
                prepared = graded(grader, folder, backtest)
        monkeypatch.setattr(grading, "_lacks_answer_key", lambda _: False)
        with closing(Grader(db, unprepared_executor, rules)) as grader:
            return prepared, graded(grader, folder, backtest)

    return grade_twice


def blind(score):
    def without_observations(connection, *arguments):
        for table in ("buoys", "surf_reports"):
            connection.execute(f"create temp view {table} as from archive.main.{table} limit 0")
        score(connection, *arguments)

    return without_observations


@pytest.mark.slow
@pytest.mark.parametrize("rules", ["v1", "v3"])
def test_preparing_changes_no_row(both_ways, hand_db, rules):
    prepared, plain = both_ways(hand_db, hand_backtest(hand_db), rules)
    assert replace(prepared, grade_id=plain.grade_id) == plain and len(plain.channels) == 5
    assert stored(hand_db, prepared) == stored(hand_db, plain)


@pytest.mark.slow
@pytest.mark.parametrize(("task", "rules"), [(TASK, "v1"), ("train_mixed_0", "v3")])
def test_preparing_changes_no_grade_of_a_task(both_ways, built_once, task, rules):
    db = small_archive(built_once)
    with archive.reading(db) as connection:
        backtest = plan_task(connection, TaskBook(connection).named(task), None)
    prepared, plain = both_ways(db, backtest, rules)
    assert replace(prepared, grade_id=plain.grade_id) == plain and plain.gate_open
    assert stored(db, prepared) == stored(db, plain)


@pytest.mark.slow
def test_a_key_is_not_used_once_the_data_has_changed(hand_db, executor, tmp_path):
    backtest = hand_backtest(hand_db)
    with closing(Grader(hand_db, executor)) as grader:
        held = grader.prepare(backtest)
        surfcast.query("delete from surf_reports", db=hand_db, write=True)
        grade = graded(grader, honest(tmp_path / "program", **CONSTANT), backtest)
    assert held.answer_key and list(grade.channels) == ["hs", "tp", "dir"]


@pytest.mark.slow
@pytest.mark.parametrize("records_behind", [False, True])
def test_a_key_outlasts_records_but_not_an_edit_in_plain_duckdb(
    hand_db, executor, tmp_path, monkeypatch, records_behind
):
    def in_plain_duckdb(statement):
        with duckdb.connect(hand_db) as connection:
            connection.execute(statement)

    folder, backtest = honest(tmp_path / "program", **CONSTANT), hand_backtest(hand_db)
    with closing(Grader(hand_db, executor, records_behind=records_behind)) as grader:
        held = grader.prepare(backtest)
        with monkeypatch.context() as patched:
            # Its own record does not make it look at the rows.
            patched.delattr(staging, "data_digest")
            assert graded(grader, folder, backtest).channels["surf"].mae == 0.5
            grader.finish_recording()
            assert grader.prepare(backtest) is held
        in_plain_duckdb("create table notes (note varchar)")
        assert grader.prepare(backtest) is held
        in_plain_duckdb("update surf_reports set low_ft = 20, high_ft = 22")
        # The program says 5.5 ft.
        assert graded(grader, folder, backtest).channels["surf"].mae == 14.5


@pytest.mark.slow
def test_a_long_backtest_gives_the_rows_of_a_short_one(hand_db, executor, tmp_path, monkeypatch):
    folder, backtest = honest(tmp_path / "program"), hand_backtest(hand_db)
    with closing(Grader(hand_db, executor)) as grader:
        short = graded(grader, folder, backtest)
        for module in (grading, scoring):
            monkeypatch.setattr(module, "LONG_BACKTEST_RUNS", 1)
        long = graded(grader, folder, backtest)
    assert stored(hand_db, long) == stored(hand_db, short)


def test_a_run_that_is_told_where_the_key_is_cannot_read_it(hand_db, executor, tmp_path):
    if executor.isolation != "kernel":
        pytest.skip("needs the kernel's isolation")
    with closing(Grader(hand_db, executor)) as grader:
        held = grader.prepare(hand_backtest(hand_db))
        [key] = held.answer_key.glob("*answer_key*")
        source = f"import pyarrow; pyarrow.OSFile({str(key)!r}).read()"
        with snapshot(program(tmp_path / "program", source)) as submission:
            [result] = executor.run(submission, [held.runs[-1].job])
    assert "PermissionError" in result.stderr_tail
    assert not any(key.is_relative_to(run.job.input_dir.parent) for run in held.runs)


@pytest.mark.slow
def test_a_grade_outlasts_a_fault_in_writing_it_behind(
    hand_db, executor, tmp_path, monkeypatch, caplog
):
    def fail(*_):
        raise surfcast.GraderError("The disk is full.")

    with monkeypatch.context() as patched:
        patched.setattr(blocks, "take_in", fail)
        with closing(Grader(hand_db, executor, records_behind=True)) as grader:
            grade = graded(grader, honest(tmp_path / "program"), hand_backtest(hand_db))
    assert [record.name for record in pending_records(hand_db)] == [grade.grade_id]
    assert "The disk is full." in caplog.text
    with archive.writing(hand_db):
        pass
    assert surfcast.recorded_grade(grade.grade_id, db=hand_db).reward == grade.reward
