-- One row per spot and issue time of a table of forecasts, as a row of grade_runs. Its guidance is
-- the kind that the table names, or else that covers most runs, and none if that is under half.
create view main.table_runs as
with runs as materialized (
    select distinct spot, issue_time from main.table_hours
    where lead_h between 1 and rules_v1.horizon_hours()
),

covered as (
    select guidance_kind, count(*) as covered_runs
    from runs
    inner join main.spots using (spot)
    inner join rules_v1.gradable_hours(
        (select min(issue_time) from runs), (select max(issue_time) from runs)
    ) as gradable
        on spots.guidance_point_id = gradable.point_id and runs.issue_time = gradable.issue_time
    group by guidance_kind
),

chosen as (
    select guidance_kind
    from (select * from covered union all select 'none', null)
    where coalesce(2 * covered_runs >= (select count(*) from runs), true)
    order by
        guidance_kind is not distinct from (select min(guidance_kind) from main.offered_hours) desc,
        covered_runs desc nulls last,
        guidance_kind
    limit 1
)

select
    '' as grade_id,
    cast(row_number() over (order by issue_time, spot) as integer) as run_id,
    spot,
    issue_time,
    guidance_kind,
    cast(null as varchar) as probe,
    'ok' as outcome,
    false as tried_socket,
    cast(0 as double) as seconds
from runs
cross join chosen;
