-- One row per conformance probe and hour that it printed.
create view rules_v1.probe_hours as
select forecasts.*, runs.probe, runs.probe_group
from main.grade_forecasts as forecasts
inner join main.grade_runs as runs using (grade_id, run_id)
where runs.probe is not null;
