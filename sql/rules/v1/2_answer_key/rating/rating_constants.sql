-- One row: every number in the condition rating.
create view rules_v1.rating_constants as
select
    1 as flat_under_ft,
    0.40e0 as size_weight,
    1 as size_from_ft,
    5 as size_span_ft,
    0.25e0 as period_weight,
    6 as period_from_s,
    8 as period_span_s,
    0.35e0 as wind_weight,
    0.25e0 as any_wind_share,
    8 as wind_span_ms,
    [0.40e0, 0.60e0, 0.80e0] as thresholds;
