-- The score_in_wind of a face and period, in one wind at one shore.
create macro rules_v1.rating_score(face_ft, tp_s, speed_ms, wind_dir_deg, shore_normal_deg, k) as
rules_v1.score_in_wind(
    face_ft, tp_s, rules_v1.wind_term(speed_ms, wind_dir_deg, shore_normal_deg, k), k
);
