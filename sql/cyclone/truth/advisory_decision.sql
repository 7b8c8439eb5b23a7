-- One row per advisory_decision scenario: the product that its wind and arrival time call for.
create view cyclone.advisory_decision as
with timed as (
    select
        s.*,
        k,
        s.winds_kt[-1] as wind_kt,
        s.speed_kt * k.kmh_per_kt as speed_kmh,
        -- Rounded, so that exactly 36 hours is not 36.00000000000001.
        round(s.distance_km / speed_kmh, 9) as arrival_h,
        least(abs(arrival_h - k.warning_h), abs(arrival_h - k.watch_h)) as margin_h
    from cyclone.scenarios as s cross join cyclone.constants as k
    where s.task_type = 'advisory_decision' and s.speed_kt > 0
)

select
    sample_id,
    cyclone.product_for(wind_kt, arrival_h, k) as true_label,
    [wind_kt, distance_km, speed_kt] as givens,
    [speed_kmh, distance_km / k.kmh_per_kt, arrival_h] as intermediates,
    -- On a limit, or far enough from it that rounding cannot change the product.
    margin_h = 0 or margin_h >= 0.2 as is_clear
from timed;
