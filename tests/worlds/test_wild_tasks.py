"""Wild tasks, and the oracle."""

from collections import Counter

import duckdb
import numpy as np
import pytest

import surfcast as api
from benchmarks.careful_solution.finding import find_faults
from surfcast import archive
from surfcast.archive.shadow import worlds_folder
from surfcast.contract import DEVELOPMENT_END, HISTORY_HOURS, HOUR_US
from surfcast.forecasters.fitting import oracle
from surfcast.grading.draws import GradableYear, draw_by_size
from surfcast.names import difficulty_of, parse_world_name, wild_level, world_names
from surfcast.programs.inputs import Folder
from surfcast.worlds.api import Recipe, twin_tables
from tests.submissions import honest
from tests.worlds.test_tasks import run

TASK, KEY = "train_wild_13", "dev"


def test_a_difficulty_is_part_of_a_name():
    assert [wild_level(level) for level in (0, 0.404, 0.999, 1)] == [
        "wild0",
        "wild40",
        "wild",
        "wild",
    ]
    assert [difficulty_of(level) for level in ("wild7", "wild", "hard")] == [0.07, 1, None]
    assert parse_world_name(world_names("test", "wild40", 2)[1]) == ("test", "wild40", 1)
    # Each world has one name.
    assert parse_world_name("test_wild100_1") is parse_world_name("test_wild07_1") is None
    for wrong in (-0.1, 1.1, float("nan")):
        with pytest.raises(api.InputError, match="from 0 to 1"):
            wild_level(wrong)


def test_a_recipe_knows_its_generator_and_its_mishaps():
    hard, wild, sound = (Recipe(f"train_{level}_13", KEY) for level in ("hard", "wild", "wild0"))
    assert [recipe.generator for recipe in (hard, wild, sound)] == [1, 2, 2]
    assert hard.family != wild.family == sound.family
    assert len(hard.mishaps) == 4 and sound.mishaps == ()
    assert wild.mishaps and set(wild.mishaps) < {fact.kind for fact in wild.plan.facts}


def test_a_draw_takes_one_run_from_each_size_of_each_spot():
    connection = duckdb.connect()
    # At `up` the surf grows with the hour, and at `down` it shrinks.
    connection.execute(f"""
        create schema rules_v1;
        create table rules_v1.checked_surf_reports as
        select spot, make_timestamptz(hour * {HOUR_US}) as observed_at, null as flag,
            if(spot = 'up', hour, 4000 - hour) / 100 as low_ft, low_ft as high_ft
        from range(4000) as hours (hour), unnest(['down', 'up']) as spots (spot)
    """)
    year = GradableYear(["down", "up"], np.ones(2, bool), np.arange(3200), np.ones((2, 3200), bool))
    draws = [draw_by_size(connection, year, TASK, seed) for seed in (0, 0, 1)]
    assert draws[0] == draws[1] != draws[2]
    for runs in draws:
        parts = Counter((spot, time.timestamp() // (100 * 3600)) for spot, time in runs)
        assert len(runs) == len(parts) == 64


@pytest.mark.parametrize(
    "attempt",
    [
        lambda db: api.grade("oracle", db=db),
        lambda db: list(api.grade_many("oracle", db=db, tasks=[TASK, "train_ehukai_q1"])),
        lambda db: api.grade("oracle", db=db, task=TASK, label="mine"),
        lambda db: api.grade("tuned", db=db, task=TASK, label="oracle"),
        lambda db: api.fit("oracle", db.with_name("out"), db=db, task=TASK),
        lambda db: api.check("oracle", db=db),
    ],
)
def test_the_oracle_is_only_graded_on_worlds_under_its_own_name(empty_db, attempt):
    with pytest.raises(api.InputError, match="knows what a world hides"):
        attempt(empty_db)
    assert not worlds_folder(empty_db).exists()


@pytest.mark.slow
def test_no_survey_is_given_to_a_program_and_the_export_shows_the_mishaps(empty_db, tmp_path):
    recipe = Recipe(TASK, KEY)
    api.export(tmp_path / "export", db=empty_db, task=TASK, world_key=KEY)
    [folder] = [path for path in worlds_folder(empty_db).iterdir() if path.is_dir()]
    delay = "max(epoch(available_at) - epoch(observed_at)) / 3600"
    days = "range(timestamptz '2024-01-01 00:00Z', timestamptz '2025-01-01 00:00Z', interval 5 day)"
    times = f"(select list(day) from {days} as days (day))"
    with archive.reading(folder) as connection:
        [(longest_h, longest_visible_h)] = connection.execute(f"""
            select (select {delay} from surf_reports),
                (select {delay} from rules_v1.visible_surf_reports({times}))
        """).fetchall()
    assert longest_h > HISTORY_HOURS and longest_visible_h < 6
    for spot in Folder(tmp_path / "export").spots.values():
        assert (spot.reports["available_at"] - spot.reports["observed_at"]).max() < 6 * HOUR_US

    facts = [fact for fact in recipe.plan.facts if fact.kind == "misdated reports"]
    late_hours = {fact.site: int(fact.detail.split()[1]) for fact in facts}
    assert late_hours and find_faults(tmp_path / "export")["late"] == late_hours


@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
def test_the_oracle_beats_the_baselines_from_other_weather_and_never_ranks(
    empty_db, tmp_path, monkeypatch
):
    twins = []

    def kept_twin(recipe):
        twins.append(twin_tables(recipe))
        return twins[-1]

    monkeypatch.setattr("surfcast.forecasters.fit.twin_tables", kept_twin)
    # A brief fit is enough to be far ahead of the baselines.
    monkeypatch.setattr(oracle, "_PLENTY", dict.fromkeys(oracle._PLENTY, 0.25))
    monkeypatch.setattr(oracle, "_REPEATS", 1)
    monkeypatch.setattr(oracle, "_SEA_CASES", 5000)
    ceiling = api.grade("oracle", db=empty_db, task=TASK, world_key=KEY, lean=True)
    assert ceiling.forecast_skill > 0.3 and ceiling.runs.total == 64
    assert ceiling.channels["surf"].pairs > 1000
    [twin] = twins
    for table in ("buoys", "winds", "surf_reports"):
        assert max(twin[table]["observed_at"].to_pylist()[-100:]) < DEVELOPMENT_END

    # A user's folder of the same name is an ordinary program.
    monkeypatch.chdir(tmp_path)
    honest(tmp_path / "oracle")
    run(empty_db, "grade", "oracle", "--task", TASK, "--world-key", KEY, "--lean")
    board = api.leaderboard(empty_db, task=TASK).to_dicts()
    assert [(row["rank"], row["program"]) for row in board] == [(1, "./oracle")]
