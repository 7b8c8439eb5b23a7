-- One row per classify_intensity scenario: the Saffir-Simpson class of its wind in knots.
create view cyclone.classify_intensity as
with converted as (
    select
        s.*,
        if(s.reported_unit = 'mph', k.mph_per_kt, k.kmh_per_kt) as per_kt,
        s.reported_wind / per_kt as wind_kt
    from cyclone.scenarios as s cross join cyclone.constants as k
    where s.task_type = 'classify_intensity'
)

select
    s.sample_id,
    arg_max(c.label, c.from_kt) filter (where c.from_kt <= s.wind_kt) as true_label,
    [s.reported_wind, s.per_kt, s.pressure_hpa, s.center.lat, s.center.lon] as givens,
    [s.wind_kt] as intermediates,
    -- The scale is in whole knots, so the class of 95.6 kt would depend on how one rounds.
    not bool_or(s.wind_kt > c.from_kt - 1 and s.wind_kt < c.from_kt) as is_clear
from converted as s cross join cyclone.categories as c
group by all;
