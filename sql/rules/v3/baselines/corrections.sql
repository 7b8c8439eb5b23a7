-- One row per backtest run: what its last 14 days say to multiply passthrough by, or turn it by,
-- and their mean wind_term. With nothing to go on, there is no change, and a calm.
create view rules_v3.corrections as
with channels as (
    select
        grade_id,
        run_id,
        channel,
        fsum(observed) / nullif(fsum(passthrough), 0) as ratio,
        rules_v3.middle('dir', observed - passthrough) as turn_deg
    from rules_v3.past_misses
    group by grade_id, run_id, channel
),

seas as (
    select
        grade_id,
        run_id,
        any_value(ratio) filter (where channel = 'surf') as face_ratio,
        any_value(ratio) filter (where channel = 'hs') as hs_ratio,
        any_value(ratio) filter (where channel = 'tp') as tp_ratio,
        any_value(turn_deg) filter (where channel = 'dir') as turn_deg
    from channels
    group by grade_id, run_id
),

winds as (
    select
        grade_id,
        run_id,
        fsum(rules_v3.wind_term(speed_ms, dir_deg, shore_normal_deg, k)) / count(*) as wind_term
    from rules_v3.backtest_runs as runs
    inner join rules_v3.input_winds as winds
        on runs.issue_time = winds.issue_time and runs.wind_station_id = winds.station_id
    cross join rules_v3.rating_constants as k
    where speed_ms is not null
    group by grade_id, run_id
)

select
    grade_id,
    run_id,
    coalesce(columns('_ratio$'), 1) as "\0",
    coalesce(turn_deg, 0) as turn_deg,
    coalesce(wind_term, 1) as wind_term
from rules_v3.backtest_runs
left join seas using (grade_id, run_id)
left join winds using (grade_id, run_id);
