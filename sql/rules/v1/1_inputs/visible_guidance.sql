-- One row per issue in a list, point and hour: from the newest model run that has the hour and was
-- out before the issue time, or from the hindsight series.
create macro rules_v1.visible_guidance(issues) as table
with candidates as (
    select
        hours.issue_time,
        hours.lead_h,
        guidance.*,
        coalesce(epoch_us(guidance.available_at), 0) as newness
    from rules_v1.checked_guidance as guidance
    inner join rules_v1.window_hours(issues) as hours
        on guidance.valid_at = hours.valid_at and guidance.guidance_kind = hours.guidance_kind
    where guidance.flag is null
        and (guidance.available_at is null or guidance.available_at < hours.issue_time)
)

-- arg_max_null keeps a null, so that no value comes from an older run.
select
    issue_time,
    guidance_kind,
    lead_h,
    point_id,
    max(available_at) as available_at,
    valid_at,
    arg_max_null(columns('.*hs_m|.*tp_s|.*dir_deg'), newness)
from candidates
group by issue_time, guidance_kind, lead_h, point_id, valid_at;
