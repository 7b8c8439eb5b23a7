-- One row per guidance point, kind of guidance and issue time in a span at which that guidance
-- has every hour of the horizon.
create macro rules_v1.gradable_hours(from_at, to_at) as table
with hours as (
    select point_id, guidance_kind, valid_at, min(available_at) as first_available_at
    from rules_v1.checked_guidance
    where flag is null
        and valid_at = rules_v1.nearest_hour(valid_at)
        and valid_at > from_at
        and valid_at <= rules_v1.hours_after(to_at, rules_v1.horizon_hours())
    group by point_id, guidance_kind, valid_at
),

horizons as (
    select
        point_id,
        guidance_kind,
        rules_v1.hours_after(valid_at, -1) as issue_time,
        count(*) over horizon as hours_present,
        max(first_available_at) over horizon as complete_at
    from hours
    window horizon as (
        partition by point_id, guidance_kind order by epoch_us(valid_at) // 3600000000
        range between current row and (rules_v1.horizon_hours() - 1) following
    )
)

select point_id, guidance_kind, issue_time
from horizons
where hours_present = rules_v1.horizon_hours()
    and (complete_at is null or complete_at < issue_time)
    and issue_time <= to_at;
