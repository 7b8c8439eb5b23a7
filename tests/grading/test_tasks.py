from collections import Counter
from datetime import timedelta

import pytest

import surfcast
from surfcast import archive
from surfcast.grading.draws import SpotData, draw, why_no_task
from surfcast.grading.tasks import TaskBook
from tests.support import utc

HOURS = frozenset(range(2000))


def spot(buoy, *, hours=HOURS, observed=range(2120), reports=False, guidance="forecast"):
    return SpotData(buoy, {guidance: hours} if hours else {}, list(observed), reports)


@pytest.mark.parametrize("seed", "abcde")
def test_a_draw_has_four_spots_two_with_lifeguards_and_times_spread_round_the_clock(seed):
    quarter = {f"plain-{n}": spot(str(n)) for n in range(20)}
    quarter |= {name: spot("0", reports=True) for name in ("watched-1", "watched-2")}
    spots, times = draw(quarter, "plain-7", seed)
    assert len(spots) == 4
    assert {"plain-7", "watched-1", "watched-2"} < set(spots)
    assert [int(time.timestamp()) // 3600 // 200 for time in times] == list(range(10))
    assert len({time.hour for time in times}) == 10
    assert {time.hour // 4 for time in times} == set(range(6))


def test_a_draw_keeps_to_spots_and_hours_that_can_be_graded():
    quarter = {
        "focus": spot("a", observed=range(1000, 1500)),
        "patchy": spot("b", hours=frozenset(range(1200, 2000))),
        "unobserved": spot("c", observed=()),
        "unguided": spot("d", hours=None),
        "other-guidance": spot("e", guidance="hindsight"),
    }
    spots, times = draw(quarter, "focus", "seed")
    assert spots == ["focus", "patchy"]
    assert all(1200 <= time.timestamp() / 3600 < 1499 for time in times)
    assert why_no_task(quarter["unobserved"]) == "no observations"
    assert why_no_task(quarter["unguided"]) == "no guidance"
    assert "under 10 hours" in why_no_task(spot("f", hours=frozenset(range(9))))


@pytest.mark.slow
def test_every_demo_spot_has_a_task_whose_windows_stay_in_its_split(demo_db):
    with archive.reading(demo_db) as connection:
        book = TaskBook(connection)
        tasks = list(book.in_split("train"))
        watched = {name for name, data in book.quarter("train", 4).items() if data.has_reports}
    assert Counter(task.quarter for task in tasks) == dict.fromkeys((1, 2, 3, 4), 66)
    for task in (task for task in tasks if task.quarter == 4):
        assert (len(task.spots), len(task.issue_times)) == (4, 10)
        assert len(watched & set(task.spots)) >= 2
        assert min(task.issue_times) >= utc("2024-10-01")
        assert max(task.issue_times) + timedelta(hours=120) < utc("2025-01-01")


def add_month(db, month):
    surfcast.query(
        f"""
        create temp table hours as select unnest(range(
            timestamptz '2024-{month}-01', timestamptz '2024-{month}-28', interval 1 hour
        )) as at_time;
        insert into buoys
        select '51210', at_time, at_time, 1 + hour(at_time) / 24, 9, 60, '' from hours;
        insert into guidance by name
        select guidance_point_id as point_id, at_time as valid_at,
            2 as hs_m, 9 as tp_s, 60 as dir_deg
        from hours, spots where spot = 'pyramid-rock'
        """,
        db=db,
        write=True,
    )


@pytest.mark.slow
def test_a_stored_draw_outlasts_new_data_until_a_redraw_is_asked_for(empty_db):
    def months(**options):
        tasks = {task.name: task for task in surfcast.tasks(empty_db, split="train", **options)}
        return {time.month for time in tasks["train_pyramid-rock_q1"].issue_times}

    add_month(empty_db, "01")
    assert months() == {1}
    add_month(empty_db, "03")
    assert months() == {1}
    assert months(redraw=True) == months() == {1, 3}

    first = surfcast.tasks(empty_db, split="train")
    assert surfcast.tasks(empty_db, split="train", redraw=True, seed=5) != first
    assert surfcast.tasks(empty_db, split="train", redraw=True) == first


@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
def test_grading_a_task_stores_its_draw_and_a_grade_repeats(empty_db):
    add_month(empty_db, "01")
    first = surfcast.grade("constant", db=empty_db)
    add_month(empty_db, "03")
    again = surfcast.grade("constant", db=empty_db, task=first.task)
    assert first.task.startswith("train_")
    assert first.grade_id < again.grade_id
    assert (first.reward, first.channels, first.checks) == (
        again.reward,
        again.channels,
        again.checks,
    )
    stored = surfcast.query("select count(*) from task_runs", db=empty_db).rows
    assert stored == [(first.runs.total,)]


@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
def test_model_runs_are_used_where_they_cover_every_run(empty_db):
    add_month(empty_db, "01")
    surfcast.query(
        "insert into guidance select * replace (timestamptz '2024-01-09' as available_at) "
        "from guidance",
        db=empty_db,
        write=True,
    )

    def kind(*days, **options):
        times = [f"2024-01-{day}T00:00Z" for day in days]
        runs = {"spots": "pyramid-rock", "issue_times": times}
        return surfcast.grade("constant", db=empty_db, **runs, **options).guidance

    assert (kind("10"), kind("09", "10")) == ("forecast", "hindsight")
    with pytest.raises(surfcast.InputError, match=r"no forecast guidance .* after 2024-01-09T"):
        kind("09", "10", guidance="forecast")
