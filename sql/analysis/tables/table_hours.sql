-- One row per spot, issue time and hour that a table of forecasts gives. An issue time moves on to
-- the next whole hour, so that no baseline sees less than the forecaster did.
create view main.table_hours as
with timed as (
    select
        *,
        rules_v1.nearest_hour(make_timestamptz(epoch_us(issue_time) + 1800000000)) as on_the_hour,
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
