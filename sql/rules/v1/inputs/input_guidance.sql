-- One row per issue time, kind of guidance, point and hour: from the newest model run that has
-- the hour and was out before the issue time, or from the hindsight series.
create view rules_v1.input_guidance as
select
    hours.issue_time,
    hours.guidance_kind,
    hours.lead_h,
    guidance.* exclude (guidance_kind, source, flag)
from rules_v1.checked_guidance as guidance
inner join rules_v1.input_hours as hours
    on guidance.valid_at = hours.valid_at and guidance.guidance_kind = hours.guidance_kind
where guidance.flag is null
    and (guidance.available_at is null or guidance.available_at < hours.issue_time)
qualify row_number() over (
    partition by hours.issue_time, hours.guidance_kind, hours.lead_h, guidance.point_id
    order by guidance.available_at desc
) = 1;
