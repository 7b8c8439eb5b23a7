-- How good the conditions are, 0 to 1, from size, period and wind. `k` is the row of
-- rating_constants. Wind with no direction has no onshore part.
create macro rules_v1.rating_score(face_ft, tp_s, speed_ms, wind_dir_deg, shore_normal_deg, k) as
round(
    k.size_weight * rules_v1.clamp((face_ft - k.size_from_ft) / k.size_span_ft)
    + k.period_weight * rules_v1.clamp((tp_s - k.period_from_s) / k.period_span_s)
    + k.wind_weight * rules_v1.clamp(
        1 - (
            greatest(0, coalesce(speed_ms * cos(radians(wind_dir_deg - shore_normal_deg)), 0))
            + k.any_wind_share * speed_ms
        ) / k.wind_span_ms
    ),
    9
);
