-- One row per track_error scenario: the mean great-circle error of the 12 to 48 hour forecasts.
create view cyclone.track_error as
with verified as (
    select
        s.sample_id,
        [f for f in s.forecasts if f.lead_h between k.first_lead_h and k.last_lead_h] as leads,
        [k.earth_radius_km * cyclone.arc_radians(f.forecast, f.observed) for f in leads] as km,
        [error_km / k.kmh_per_kt for error_km in km] as nm
    from cyclone.scenarios as s cross join cyclone.constants as k
    where s.task_type = 'track_error'
)

select
    sample_id,
    list_avg(nm) as true_number,
    'nm' as unit,
    flatten(
        [[f.forecast.lat, f.forecast.lon, f.observed.lat, f.observed.lon] for f in leads]
    ) as givens,
    list_concat(list_reverse_sort(nm), [list_sum(nm)], km) as intermediates,
    [list_min(nm) / 2, list_max(nm) * 2] as plausible_range
from verified;
