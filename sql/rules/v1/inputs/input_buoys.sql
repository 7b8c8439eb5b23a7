-- One row per issue time and buoy record that is visible then.
create view rules_v1.input_buoys as
select
    issues.issue_time,
    buoys.station_id,
    buoys.observed_at,
    buoys.available_at,
    buoys.hs_m,
    buoys.tp_s,
    buoys.dir_deg
from rules_v1.checked_buoys(rules_v1.history_start(), rules_v1.horizon_end()) as buoys
inner join rules_v1.issue_days as issues
    on rules_v1.utc_day(buoys.observed_at) = issues.day
        and rules_v1.is_visible(buoys.observed_at, buoys.available_at, issues.issue_time)
where buoys.flag is null;
