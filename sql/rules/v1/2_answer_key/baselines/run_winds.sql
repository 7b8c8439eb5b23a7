-- One row per backtest run, with its spot's stations and the last visible wind, or calm.
create view rules_v1.run_winds as
with winds as (
    select
        issue_time,
        station_id as wind_station_id,
        arg_max(speed_ms, observed_at) as speed_ms,
        arg_max_null(dir_deg, observed_at) as dir_deg
    from rules_v1.input_winds
    where speed_ms is not null
    group by issue_time, station_id
)

select runs.*, coalesce(winds.speed_ms, 0) as speed_ms, winds.dir_deg as wind_dir_deg
from rules_v1.backtest_runs as runs
left join winds using (issue_time, wind_station_id);
