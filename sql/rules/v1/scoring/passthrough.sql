-- One row per backtest run and lead: the guidance untouched, a face from it with no regard to
-- direction or site, and the rating of that face in the last visible wind, or in calm.
create view rules_v1.passthrough as
with guidance as (
    select *, rules_v1.shoaled_height_ft(hs_m, tp_s) as shoaled_ft
    from rules_v1.input_guidance
    where lead_h >= 1
),

faces as (
    select *, rules_v1.refracted_face_ft(shoaled_ft) as face_ft from guidance
),

winds as (
    select
        issue_time,
        station_id,
        arg_max(speed_ms, observed_at) as speed_ms,
        arg_max_null(dir_deg, observed_at) as dir_deg
    from rules_v1.input_winds
    where speed_ms is not null
    group by issue_time, station_id
),

runs as (
    select runs.*, coalesce(winds.speed_ms, 0) as speed_ms, winds.dir_deg as wind_dir_deg
    from rules_v1.backtest_runs as runs
    left join winds
        on runs.issue_time = winds.issue_time and runs.wind_station_id = winds.station_id
),

hours as (
    select
        runs.grade_id,
        runs.run_id,
        runs.spot,
        cast(leads.lead_h as integer) as lead_h,
        rules_v1.hours_after(runs.issue_time, leads.lead_h) as valid_at,
        faces.face_ft,
        faces.hs_m,
        faces.tp_s,
        faces.dir_deg,
        rules_v1.rating_score(face_ft, tp_s, speed_ms, wind_dir_deg, shore_normal_deg, k) as score
    from runs
    cross join generate_series(1, rules_v1.horizon_hours()) as leads (lead_h)
    left join faces
        on runs.issue_time = faces.issue_time
            and runs.guidance_kind = faces.guidance_kind
            and runs.guidance_point_id = faces.point_id
            and leads.lead_h = faces.lead_h
    cross join rules_v1.rating_constants as k
)

select hours.* exclude (score), rules_v1.rating(face_ft, score, k) as rating
from hours
cross join rules_v1.rating_constants as k;
