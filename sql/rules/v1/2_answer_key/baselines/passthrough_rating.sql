-- The rating of a row of guidance_ahead in the wind of a row of run_winds. `k` is the row of
-- rating_constants.
create macro rules_v1.passthrough_rating(sea, run, k) as
rules_v1.rating(
    sea.face_ft,
    rules_v1.rating_score(
        sea.face_ft, sea.tp_s, run.speed_ms, run.wind_dir_deg, run.shore_normal_deg, k
    ),
    k
);
