"""`reference` and `tuned`: the checks, physics at every spot, and skill."""

import numpy as np
import pytest

import surfcast
from benchmarks import forecasters
from surfcast import archive
from surfcast.folders import drafting
from surfcast.forecasters.built_ins import write_sources
from surfcast.forecasters.cache import cached_program
from surfcast.forecasters.fitting import tuned
from surfcast.forecasters.fitting.cases import FolderInMemory
from surfcast.forecasters.grade import grade, grade_many
from surfcast.grading.probes import Scenes, read_coast
from surfcast.inputs.development import read_development
from tests.programs.support import SPOTS, forecast, own_small_archive
from tests.support import REAL_DATA, needs_real_data, utc

FORECASTERS = ("reference", "tuned")


def failed_checks(result):
    return {name: check.detail for name, check in result.checks.items() if not check.passed}


@pytest.mark.slow
@pytest.mark.parametrize("name", FORECASTERS)
def test_it_passes_the_checks_and_has_skill_after_a_short_fit(built_once, tmp_path, name):
    db = own_small_archive(built_once, tmp_path, name)
    issue_times = [utc(f"2024-01-{day:02}T{day % 24:02}") for day in range(2, 31, 5)]
    result = grade(name, db=db, spots=SPOTS, issue_times=issue_times)
    assert failed_checks(result) == {}
    assert result.runs.failed == 0
    assert result.channels["surf"].skill > 0
    assert result.channels["hs"].skill > 0


@pytest.fixture
def tuned_on_the_demo(built_once, demo_db):
    """A fit on its last two development years, which takes half as long as one on all six."""

    def build(folder):
        with archive.reading(demo_db) as connection:
            development = FolderInMemory(read_development(connection, [2022, 2023]))
        with drafting(folder) as draft:
            write_sources("tuned", draft)
            tuned.fit(development, draft)

    return built_once("tuned-on-the-demo", build)


def both_fitted(db):
    return [(name, cached_program(name, db)) for name in FORECASTERS]


def assert_physics_holds(fits, db, kind, every=1):
    """A task probes two spots. This probes them all, so that no task's draw can fail."""
    issue_time = utc("2025-02-11T07")
    with archive.reading(db) as connection:
        coast = read_coast(connection)
    scenes = Scenes(coast, issue_time, kind, seed=1)

    def faces_ft(fit, spot, folders):
        runs = [forecast(*fit, folder, spot.spot, issue_time) for folder in folders]
        assert all(np.isfinite(values).all() for run in runs for values in run.values())
        return np.array([run["face_ft"] for run in runs])

    for spot in coast.spots[::every]:
        folders = {
            probe: [FolderInMemory(scenes.tables(sea, [spot])) for sea in seas]
            for probe, seas in coast.seas.items()
            if spot.faces_north or probe != "shadow"
        }
        for fit in fits:
            for probe in ("height", "period"):
                means_ft = faces_ft(fit, spot, folders[probe]).mean(axis=1)
                assert (means_ft[1:] >= 1.05 * means_ft[:-1]).all(), (fit, spot.spot, probe)
            assert faces_ft(fit, spot, folders["flat"]).max() <= 1, (fit, spot.spot)
            if spot.faces_north:
                open_ft, shadowed_ft = faces_ft(fit, spot, folders["shadow"]).mean(axis=1)
                assert open_ft > 1, (fit, spot.spot)
                assert shadowed_ft < 0.35 * open_ft, (fit, spot.spot)


def test_physics_holds_with_nothing_to_fit_on(empty_db):
    assert_physics_holds(both_fitted(empty_db), empty_db, "forecast", every=17)


@pytest.mark.slow
def test_physics_holds_at_every_spot_with_forecast_guidance(empty_db, demo_db, tuned_on_the_demo):
    on_the_demo = [
        ("reference", cached_program("reference", demo_db)),
        ("tuned", tuned_on_the_demo),
    ]
    assert_physics_holds(both_fitted(empty_db) + on_the_demo, empty_db, "forecast")


@pytest.mark.slow
def test_physics_holds_at_every_spot_after_a_fit_on_real_buoys(real_db):
    assert_physics_holds(both_fitted(real_db), real_db, "hindsight")


@pytest.mark.parametrize(
    ("fixture", "task"),
    [
        ("demo_db", "test_sunset-beach_q1"),
        pytest.param("real_db", "test_ehukai_q3", marks=pytest.mark.slow),
    ],
)
@pytest.mark.usefixtures("in_process")
def test_reference_passes_every_check_and_has_skill(request, fixture, task):
    result = grade("reference", db=request.getfixturevalue(fixture), task=task)
    assert failed_checks(result) == {}
    assert result.forecast_skill > 0


@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
def test_on_the_demo_tuned_beats_reference_and_recent_on_every_channel(demo_db, tuned_on_the_demo):
    spots = ("canoes", "hanalei", "honolii", "hookipa", "makaha", "sunset-beach")
    issue_times = [utc(f"2024-{month:02}-11T{2 * month - 1:02}") for month in range(1, 13)]
    programs = (tuned_on_the_demo, "reference", "recent")
    result, *others = grade_many(programs, db=demo_db, spots=spots, issue_times=issue_times)
    assert failed_checks(result) == {}
    assert len(result.channels) == 5
    for name, channel in result.channels.items():
        assert channel.skill > max(other.channels[name].skill for other in others), name


@pytest.mark.slow
@pytest.mark.parametrize(
    ("period", "boosted_trees"),
    [
        (("pyramid-rock", "2024-01-01", "2024-12-26"), (0.35, 0.30, 0.27)),
        (("ehukai", "2025-08-25", "2025-10-01"), (0.33, 0.29, 0.28)),
    ],
)
@pytest.mark.usefixtures("in_process")
def test_on_real_buoys_tuned_is_within_reach_of_boosted_trees(real_db, period, boosted_trees):
    issue_times = forecasters.daily_issue_times(real_db, *period)
    result = grade("tuned", db=real_db, spots=period[0], issue_times=issue_times)
    assert failed_checks(result) == {}
    for channel, skill in zip(("hs", "tp", "dir"), boosted_trees, strict=True):
        assert result.channels[channel].skill >= skill - 0.03, channel


@pytest.mark.slow
@needs_real_data
@pytest.mark.usefixtures("in_process")
def test_on_real_surf_tuned_is_ahead_of_boosted_trees(tmp_path):
    files = [
        *REAL_DATA.glob("goddard-caldwell/oahu201[0-3].dat"),
        *REAL_DATA.glob("more-ndbc/51201h201[23].csv.gz"),
        REAL_DATA / "ndbc" / "archive" / "51101.csv.gz",
    ]
    db = surfcast.init(tmp_path / "surf.duckdb", train_year=2013)
    surfcast.ingest(*files, db=db)
    surfcast.hindsight(db=db)
    # Every tenth day, so that no report is scored twice.
    issue_times = forecasters.daily_issue_times(db, SPOTS[0], "2013-01-01", "2013-12-26")[::10]
    result = grade("tuned", db=db, spots=SPOTS[0], issue_times=issue_times)
    trees = forecasters.score_trees(db, SPOTS[0], issue_times, "hindsight")
    assert failed_checks(result) == {}
    assert result.channels["surf"].pairs == trees.channels["surf"].pairs > 150
    assert result.channels["surf"].mae < trees.channels["surf"].mae
