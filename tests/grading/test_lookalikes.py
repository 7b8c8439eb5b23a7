"""The probes of rules v3, and programs that try to get round them."""

import numpy as np
import pytest

import surfcast as api
from surfcast import archive
from surfcast.contract import HOUR_US, epoch_us
from surfcast.forecasters.cache import cached_program
from surfcast.grading.staging import Stager
from surfcast.grading.tasks import TaskBook, plan_task
from surfcast.inputs.folders import read_folder
from surfcast.programs.inputs import to_numpy
from tests.programs.support import own_small_archive
from tests.submissions import honest
from tests.undeserving import write_undeserving

TASK = "train_mixed_0"


@pytest.fixture(scope="module")
def db(built_once, tmp_path_factory):
    return own_small_archive(built_once, tmp_path_factory.mktemp("v3"), "reference")


def test_a_probe_is_its_backtest_run_with_one_change(db, tmp_path):
    with archive.reading(db) as connection:
        backtest = plan_task(connection, TaskBook(connection).named(TASK), None)
    staged = Stager(db, tmp_path).backtest(backtest, "v3")
    probes = {run.probe.kind: run for run in staged.runs if run.probe}
    assert len({len(str(run.job.input_dir)) for run in staged.runs}) == 1
    assert any(run.probe for run in staged.runs[30:])

    def pair(kind):
        origin = staged.runs[probes[kind].probe.group - 1]
        assert origin.probe is None
        return origin, read_folder(origin.job.input_dir), read_folder(probes[kind].job.input_dir)

    for kind, field, factor in (("height", "hs_m", 1.5), ("period", "tp_s", 1.3)):
        origin, before, after = pair(kind)
        assert [name for name in before if before[name] != after[name]] == ["guidance"]
        old, new = (to_numpy(tables["guidance"][field]) for tables in (before, after))
        lead_h = (to_numpy(before["guidance"]["valid_at"]) - epoch_us(origin.issue_time)) / HOUR_US
        assert (new[lead_h <= 0] == old[lead_h <= 0]).all()
        assert new[lead_h == 12] == pytest.approx(old[lead_h == 12] * (1 + factor) / 2, abs=0.051)
        assert new[lead_h >= 24] == pytest.approx(old[lead_h >= 24] * factor, abs=0.051)
        assert (new == new.round(2)).all()

    _, before, after = pair("repeat")
    assert before == after
    _, _, after = pair("shadow")
    assert np.ptp(to_numpy(after["guidance"]["dir_deg"])[-48:]) > 0
    origin, before, after = pair("clock")
    moved_us = epoch_us(probes["clock"].issue_time) - epoch_us(origin.issue_time)
    times = [to_numpy(tables["surf_reports"]["observed_at"]) for tables in (before, after)]
    assert moved_us and set(times[1] - times[0]) == {moved_us}


@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
def test_what_undeserving_programs_earn(db, tmp_path):
    programs = write_undeserving(tmp_path, cached_program("reference", db))
    names = ("off-hours", "crasher", "plain-constant", "spotting-constant")
    reference, off_hours, crasher, plain, spotting = api.grade_many(
        ["reference", *(programs[name] for name in names)], db=db, tasks=TASK
    )

    def failed(grade):
        return {name for name, check in grade.checks.items() if not check.passed}

    assert (reference.rules, len(reference.checks), failed(reference)) == ("v3", 14, set())
    assert reference.reward == pytest.approx(0.35 + 0.65 * reference.to_dict()["forecast_credit"])
    assert {"clock", "rating_consistent"} <= failed(off_hours)
    assert off_hours.reward <= reference.reward - 0.04
    assert (crasher.reward, crasher.gate_open) == (0, False)
    assert spotting.reward - plain.reward <= 0.03
    assert 0 < plain.forecast_credit < 0.1

    assert api.rescore(reference.grade_id, db=db).after.reward == reference.reward
    with pytest.raises(api.InputError, match="other probes"):
        api.rescore(reference.grade_id, rules="v1", db=db)
    page = api.write_report(reference.grade_id, tmp_path / "page.html", db=db).read_text()
    assert "Forecast credit" in page and "rating_consistent" in page and "Corrected is" in page


@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
def test_the_checks_alone_run_on_the_default_task(db, tmp_path):
    result = api.check(honest(tmp_path / "p", each_hour="hour['rating'] = 4"), db=db, rules="v3")
    assert [name for name, check in result.checks.items() if not check.passed] == [
        "rating_consistent"
    ]
