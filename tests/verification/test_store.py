"""Adding, amending, removing and undoing."""

import json
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from click.testing import CliRunner

import surfcast as api
from surfcast.cli import cli
from surfcast.errors import InputError
from surfcast.verification import store
from surfcast.verification.store import Lodged
from tests.verification.conftest import daily_forecasts


def standing(db):
    query = "select round(forecast, 2) from chosen_forecasts order by valid_from"
    return [forecast for (forecast,) in api.query(query, db=db).rows]


def test_a_growing_file_adds_only_its_new_rows_and_undo_takes_them_back(empty_db, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(cli, [*map(str, arguments), "--db", str(empty_db)])
        assert result.exit_code == 0, result.exception
        return result.stdout

    file = tmp_path / "log.csv"
    for days, added, held in ((2, 4, 0), (3, 2, 4), (3, 0, 6)):
        daily_forecasts(range(days), lambda day: 0).to_csv(file, index=False)
        counts = json.loads(run("forecasts", "add", file, "--label", "it's", "--json"))
        assert (counts["added"], counts["amended"], counts["already_held"]) == (added, 0, held)
    assert "(6)" in run("forecasts", "remove", "it's")
    assert standing(empty_db) == []
    assert api.undo(empty_db).restored == {"lodged_forecasts": 6}
    # The third add changed nothing, so it is the second that goes.
    assert api.undo(empty_db).removed == {"lodged_forecasts": 2}
    [listed] = json.loads(run("forecasts", "list", "--json"))
    assert (listed["label"], listed["forecasts"], listed["lodged_late"]) == ("it's", 4, 4)


@pytest.mark.slow
def test_an_amendment_counts_only_if_its_author_could_not_have_seen_the_observation(buoy_db):
    now = datetime.now(UTC)
    # Observed already; past and not in the archive; and still to come.
    times = [datetime(2026, 7, 2, tzinfo=UTC), now - timedelta(days=2), now + timedelta(days=2)]
    first = pd.DataFrame({"station": "51201", "valid_at": times, "lead_h": 72, "hs_m": 1.0})

    def add(height):
        return api.add_forecasts(first.assign(hs_m=height), label="a", db=buoy_db)

    assert add(1.0) == [Lodged("a", channels=("hs",), added=3, late=2)]
    assert add(2.0) == [Lodged("a", channels=("hs",), amended=3, late=2, void=1)]
    assert add(1.0) == [Lodged("a", channels=("hs",), already_held=3)]
    assert standing(buoy_db) == [1, 2, 2]
    # Had the second been lodged in time, no amendment could follow once its hour had come.
    api.query("update lodged_forecasts set lodged_at = issued_at", db=buoy_db, write=True)
    assert add(3.0) == [Lodged("a", channels=("hs",), amended=3, late=2, void=2)]
    assert standing(buoy_db) == [1, 2, 3]


@pytest.mark.slow
def test_one_bad_forecast_lodges_nothing(empty_db):
    good = daily_forecasts([0], lambda day: 0)
    twice = pd.concat([good, good.assign(hs_m=9)], ignore_index=True)
    for bad, expected in [
        (good.assign(hs_m=-1), "outside rules_v1.valid_ranges"),
        (twice, "lead 12 h: repeated rows for that hour disagree"),
        (twice.assign(quantile=0.9), "disagree"),
        (good.assign(hs_m_low=3, hs_m_high=1), "above the high end"),
        (good.assign(hs_m_low=1, hs_m_high=[3, None]), "only one end"),
        (good.assign(face_ft=5), "a buoy measures no surf"),
    ]:
        with pytest.raises(InputError, match=expected):
            api.add_forecasts(good.assign(model="good"), bad.assign(model="bad"), db=empty_db)
    assert api.query("from lodged_forecasts", db=empty_db).rows == []
    with pytest.raises(InputError, match="no ingest to undo"):
        api.undo(empty_db)


@pytest.mark.slow
def test_a_model_keeps_its_label_on_a_day_when_it_comes_alone(empty_db):
    first, second = (daily_forecasts([day], lambda day: 0, model="a") for day in (0, 1))
    both = api.add_forecasts(first, first.assign(model="b"), label="desk", db=empty_db)
    alone = api.add_forecasts(second, label="desk", db=empty_db)
    assert [each.label for each in (*both, *alone)] == ["desk/a", "desk/b", "desk/a"]


@pytest.mark.slow
def test_a_large_table_is_lodged_in_batches_that_split_no_ensemble(empty_db, monkeypatch):
    monkeypatch.setattr(store, "NUMBERS_PER_BATCH", 5)
    members = (daily_forecasts(range(3), lambda day: 0, member=n, hs_m=n) for n in (1, 2, 3))
    assert api.add_forecasts(*members, label="a", db=empty_db) == [
        Lodged("a", channels=("hs",), added=6, late=6)
    ]
    stored = api.query("select distinct members from lodged_forecasts", db=empty_db)
    assert stored.rows == [([1, 2, 3],)]
