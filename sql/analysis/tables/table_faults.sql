-- One row per hour of a table of forecasts that cannot be scored, with the reason and the fix.
create view main.table_faults as
with limits as (select map(list(field), list(highest)) as top from rules_v1.valid_ranges),

bounds as (
    select
        top['face_ft'] as top_ft,
        top['hs_m'] as top_m,
        top['tp_s'] as top_s,
        top['dir_deg'] as top_deg,
        top['rating'] as top_rating
    from limits
),

judged as (
    select
        spot,
        issue_time,
        lead_h,
        case
            when spot is null or lead_h is null
                then 'it lacks a spot, an issue time, or both valid_at and lead_h. Fill it in'
            when spot not in (select spot from main.spots)
                then 'there is no such spot. Use a slug from the table spots'
            when is_mistimed then 'valid_at is not lead_h after issue_time. Check the time zones'
            when disagrees then 'repeated rows for that hour disagree. Keep one of them'
            when face_ft not between 0 and top_ft or hs_m not between 0 and top_m
                or tp_s not between 0 and top_s or dir_deg not between 0 and top_deg
                or rating not between 0 and top_rating
                then 'a value is outside rules_v1.valid_ranges. Correct it, or leave it empty'
            when rating <> floor(rating) then 'the rating is not a whole number. Round it'
        end as cause
    from main.table_hours
    cross join bounds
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
