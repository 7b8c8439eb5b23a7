-- A table of forecasts: how its rows become the runs and forecast hours that the rules score.
--
-- Times are counted in microseconds from 1970, so that nothing depends on the reader's time zone.
-- An hour is 3600000000 of them.
--
-- In: offered_hours, the rows of the table that is being scored.
--
-- Out: table_runs and table_forecasts, which stand in for grade_runs and grade_forecasts, and
-- table_faults, which lists the hours that cannot be scored.

-- The rows of the table of forecasts that is being scored. This view is empty, and only gives the
-- columns. While a table is scored, a temporary view of its rows takes this one's place.
create view main.offered_hours as
select
    cast(null as varchar) as spot,
    cast(null as timestamptz) as issue_time,
    cast(null as timestamptz) as valid_at,
    cast(null as double) as lead_h,
    cast(null as double) as face_ft,
    cast(null as double) as hawaiian_ft,
    cast(null as double) as hs_m,
    cast(null as double) as tp_s,
    cast(null as double) as dir_deg,
    cast(null as double) as rating,
    cast(null as varchar) as guidance_kind
limit 0;

-- One row per spot, issue time and hour that a table of forecasts gives, all in whole hours.
create view main.table_hours as
with timed as (
    select
        *,
        main.issue_hour(issue_time) as on_the_hour,
        make_timestamptz(epoch_us(issue_time) + cast(lead_h * 3600000000 as bigint)) as lead_at
    from main.offered_hours
),

placed as (
    select
        spot,
        on_the_hour as issue_time,
        rules_v1.nearest_hour(coalesce(valid_at, lead_at)) as valid_at,
        abs(epoch_us(valid_at) - epoch_us(lead_at)) >= 3600000000 as is_mistimed,
        coalesce(face_ft, 2 * hawaiian_ft) as face_ft,
        hs_m,
        tp_s,
        dir_deg,
        rating
    from timed
)

select
    spot,
    issue_time,
    valid_at,
    cast((epoch_us(valid_at) - epoch_us(issue_time)) // 3600000000 as integer) as lead_h,
    max(columns('^(face_ft|hs_m|tp_s|dir_deg|rating)$')),
    bool_or(is_mistimed) as is_mistimed,
    min(face_ft) < max(face_ft) or min(hs_m) < max(hs_m) or min(tp_s) < max(tp_s)
    or min(dir_deg) < max(dir_deg) or min(rating) < max(rating) as disagrees
from placed
group by spot, issue_time, valid_at;

-- One row per hour of a table of forecasts that cannot be scored, with the reason and the fix.
create view main.table_faults as
with limits as (select main.highest_values() as top),

judged as (
    select
        spot,
        issue_time,
        lead_h,
        case
            when spot is null or lead_h is null
                then 'it lacks a spot, an issue time, or both valid_at and lead_h. Fill it in'
            when spot not in (select spot from main.spots)
                then 'there is no such spot. Use an id from the table spots'
            when is_mistimed then 'valid_at is not lead_h after issue_time. Check the time zones'
            else main.value_fault(
                disagrees,
                main.is_impossible('surf', face_ft, top) or main.is_impossible('hs', hs_m, top)
                or main.is_impossible('tp', tp_s, top) or main.is_impossible('dir', dir_deg, top)
                or main.is_impossible('rating', rating, top),
                rating
            )
        end as cause
    from main.table_hours
    cross join limits
)

select
    format(
        '{}, issued {}, lead {} h: {}.',
        coalesce(spot, '?'),
        coalesce(strftime(make_timestamp(epoch_us(issue_time)), '%Y-%m-%dT%H:%MZ'), '?'),
        coalesce(cast(lead_h as varchar), '?'),
        cause
    ) as fault
from judged
where cause is not null;

-- One row per spot and issue time of a table of forecasts, as a row of grade_runs. All the runs get
-- one kind of guidance: the kind that the table names, or else the kind that covers most of them.
-- A kind that covers under half of the runs is never chosen. If none is left, the kind is 'none'.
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

-- One row per hour of a table of forecasts that is within the horizon, as a row of grade_forecasts.
create view main.table_forecasts as
select
    grade_id,
    run_id,
    lead_h,
    valid_at,
    face_ft,
    face_ft / 2 as hawaiian_ft,
    hs_m,
    tp_s,
    dir_deg,
    rating
from main.table_hours
inner join main.table_runs using (spot, issue_time)
where lead_h between 1 and rules_v1.horizon_hours();
