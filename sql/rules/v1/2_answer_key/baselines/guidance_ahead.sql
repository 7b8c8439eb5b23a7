-- One row per issue time, kind of guidance, point and lead: the guidance untouched, and a face
-- from it with no regard to direction or site.
create view rules_v1.guidance_ahead as
with guidance as (
    select *, rules_v1.shoaled_height_ft(hs_m, tp_s) as shoaled_ft
    from rules_v1.input_guidance
    where lead_h >= 1
)

select
    issue_time,
    guidance_kind,
    point_id as guidance_point_id,
    cast(lead_h as integer) as lead_h,
    rules_v1.refracted_face_ft(shoaled_ft) as face_ft,
    hs_m,
    tp_s,
    dir_deg
from guidance;
