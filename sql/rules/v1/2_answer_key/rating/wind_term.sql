-- The wind's part of a rating_score: 1 in a calm, 0 when blown out. `k` is the row of
-- rating_constants. Wind with no direction has no onshore part.
create macro rules_v1.wind_term(speed_ms, wind_dir_deg, shore_normal_deg, k) as
rules_v1.clamp(
    1 - (
        greatest(0, coalesce(speed_ms * cos(radians(wind_dir_deg - shore_normal_deg)), 0))
        + k.any_wind_share * speed_ms
    ) / k.wind_span_ms
);
