-- One row per issue time in a list and buoy record that is visible then.
create macro rules_v1.visible_buoys(issue_times) as table
select
    issues.issue_time,
    buoys.station_id,
    buoys.observed_at,
    buoys.available_at,
    buoys.hs_m,
    buoys.tp_s,
    buoys.dir_deg
from rules_v1.checked_buoys(
    rules_v1.first_visible(issue_times), rules_v1.last_issued(issue_times)
) as buoys
inner join rules_v1.history_days(issue_times) as issues
    on rules_v1.utc_day(buoys.observed_at) = issues.day
        and rules_v1.is_visible(buoys.observed_at, buoys.available_at, issues.issue_time)
where buoys.flag is null;
