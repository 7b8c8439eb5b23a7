-- How good the conditions are, 0 to 1, from size, period and a wind_term. `k` is the row of
-- rating_constants.
create macro rules_v1.score_in_wind(face_ft, tp_s, wind_term, k) as
round(
    k.size_weight * rules_v1.clamp((face_ft - k.size_from_ft) / k.size_span_ft)
    + k.period_weight * rules_v1.clamp((tp_s - k.period_from_s) / k.period_span_s)
    + k.wind_weight * wind_term,
    9
);
