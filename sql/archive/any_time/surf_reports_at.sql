-- The rows of surf_reports.parquet for an issue time, under the released rules.
create macro main.surf_reports_at(t) as table
select * exclude (issue_time)
from rules_v1.visible_surf_reports([cast(t as timestamptz)])
order by spot, observed_at;
