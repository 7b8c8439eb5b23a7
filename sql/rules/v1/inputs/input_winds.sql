-- One row per issue time and wind record that is visible then.
create view rules_v1.input_winds as
select
    issues.issue_time,
    winds.station_id,
    winds.observed_at,
    winds.available_at,
    winds.speed_ms,
    winds.dir_deg
from rules_v1.checked_winds(rules_v1.history_start(), rules_v1.horizon_end()) as winds
inner join rules_v1.issue_days as issues
    on rules_v1.utc_day(winds.observed_at) = issues.day
        and rules_v1.is_visible(winds.observed_at, winds.available_at, issues.issue_time)
where winds.flag is null;
