import json

import pytest

from surfcast import archive
from surfcast.contract import FITTED_BUILT_INS
from surfcast.errors import InputError
from surfcast.forecasters.built_ins import BUILT_INS
from surfcast.forecasters.calibrate import (
    LeadErrors,
    calibrate,
    height_errors_by_lead,
    plan_ladder,
    skill_averaged_per_run,
)
from surfcast.forecasters.printing import print_calibration
from tests.programs.support import own_small_archive


@pytest.mark.slow
def test_the_ladder_is_8_spots_by_8_times_across_2024_and_a_task_a_quarter(demo_db):
    with archive.reading(demo_db) as connection:
        pooled, on_tasks = plan_ladder(connection, 4)
    assert len(set(pooled.spots)) == 8
    assert [(time.year, (time.month + 2) // 3) for time in pooled.issue_times] == [
        (2024, quarter) for quarter in (1, 1, 2, 2, 3, 3, 4, 4)
    ]
    assert [(planned.task.split, planned.task.quarter) for planned in on_tasks] == [
        ("train", quarter) for quarter in (1, 2, 3, 4)
    ]


def test_both_readings_of_recorded_pairs_match_a_case_worked_by_hand(empty_db):
    with archive.writing(empty_db) as connection:
        connection.execute("""
            insert into grade_pairs by name
            select 'g' as grade_id, 0 as truth_low, 0 as truth_high, 0 as persistence,
                0 as passthrough, *
            from (
                values (1, 'hs', 1, 1, 2, 4), (1, 'tp', 1, 1, 5, 1), (2, 'hs', 3, 9, 1, 2),
                    (2, 'hs', 120, 3, 3, 1)
            ) as pairs (run_id, channel, lead_h, error, persistence_error, passthrough_error);
            insert into grade_channels by name
            select 'g' as grade_id, 0 as pairs, 0 as error_sum, 0 as persistence_error_sum,
                0 as passthrough_error_sum, 0 as skill, 0 as skill_unclipped,
                0 as effective_weight, *
            from (values ('hs', 0.2), ('tp', 0.1)) as channels (channel, weight);
            insert into grade_runs by name
            select 'g' as grade_id, run_id, 'makaha' as spot, to_timestamp(run_id) as issue_time,
                'forecast' as guidance_kind, 'ok' as outcome, false as tried_socket, 0 as seconds
            from (values (1), (2)) as runs (run_id);
            insert into grade_records by name
            select 'g' as grade_id, now() as graded_at, '' as program, '' as submission_sha256,
                0 as reward, 0 as software, 0 as forecast_skill, true as gate_open, 'v1' as rules,
                '' as rules_digest, 0 as archive_revision, '' as data_kind, '' as guidance_kind,
                '' as isolation, '' as release
        """)
        # Run 1 has (0.2 x 0.5 + 0.1 x 0) / 0.3. Run 2 is far worse than a baseline, and gets 0.
        assert skill_averaged_per_run(connection, "g") == pytest.approx(1 / 6)
        assert height_errors_by_lead(connection, "g") == [
            LeadErrors(1, 3, 2, 1.5, 3, 5),
            LeadErrors(97, 120, 1, 3, 1, 3),
        ]


def test_an_archive_with_no_2024_is_refused_before_any_fit(empty_db):
    with pytest.raises(InputError, match="from 2024"):
        calibrate(empty_db)
    assert not empty_db.with_name("own.duckdb.programs").exists()


@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
def test_every_rung_is_graded_and_every_table_is_labelled(built_once, tmp_path, capsys):
    calibration = calibrate(own_small_archive(built_once, tmp_path, *FITTED_BUILT_INS), tasks=1)
    print_calibration(calibration)
    assert capsys.readouterr().out.count("(synthetic data, forecast guidance)") == 4

    result = json.loads(json.dumps(calibration.to_dict()))
    rungs = {rung["program"]: rung for rung in result["ladder"]}
    assert tuple(rungs) == BUILT_INS
    assert rungs["persistence"]["forecast_skill"] == rungs["passthrough"]["forecast_skill"] == 0
    assert rungs["tuned"]["software"] == rungs["reference"]["software"] == 1
    assert rungs["tuned"]["over_tasks"]["mean"] > rungs["recent"]["over_tasks"]["mean"]
    assert len(result["tasks"]) == 1
