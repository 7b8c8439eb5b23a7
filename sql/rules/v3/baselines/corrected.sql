-- One row per backtest run and lead: passthrough with its corrections, and the rating of that face
-- and period in the mean wind.
create view rules_v3.corrected as
with limits as (select map(list(field), list(highest)) as top from rules_v3.valid_ranges),

runs as materialized (
    select
        *,
        top['face_ft'] as top_ft,
        top['hs_m'] as top_m,
        top['tp_s'] as top_s,
        top['dir_deg'] as top_deg
    from rules_v3.persistence
    inner join rules_v3.corrections using (grade_id, run_id)
    cross join limits
),

hours as (
    select
        grade_id,
        run_id,
        lead_h,
        wind_term,
        rules_v3.blended('surf', runs.face_ft, sea.face_ft * face_ratio, lead_h, top_ft) as face_ft,
        rules_v3.blended('hs', runs.hs_m, sea.hs_m * hs_ratio, lead_h, top_m) as hs_m,
        rules_v3.blended('tp', runs.tp_s, sea.tp_s * tp_ratio, lead_h, top_s) as tp_s,
        rules_v3.blended('dir', runs.dir_deg, (sea.dir_deg + turn_deg) % 360, lead_h, top_deg)
            as dir_deg
    from rules_v3.passthrough as sea
    inner join runs using (grade_id, run_id)
)

select
    hours.* exclude (wind_term),
    rules_v3.rating(face_ft, rules_v3.score_in_wind(face_ft, tp_s, wind_term, k), k) as rating
from hours
cross join rules_v3.rating_constants as k;
