-- One row per spot in a list, channel and observation in a span, at the hour that it verifies.
create macro rules_v1.truth_of(slugs, from_at, to_at) as table
with buoy_values as (
    select
        station_id,
        valid_at,
        unnest(['hs', 'tp', 'dir']) as channel,
        unnest([hs_m, tp_s, dir_deg]) as measured
    from rules_v1.buoy_hours(slugs, from_at, to_at)
)

select spot, valid_at, channel, measured as truth_low, measured as truth_high
from buoy_values
inner join main.spots on buoy_values.station_id = spots.buoy_id
where measured is not null and list_contains(slugs, spot)

union all

select spot, rules_v1.nearest_hour(observed_at), 'surf', low_ft, high_ft
from rules_v1.good_reports(slugs, from_at, to_at)

union all

select spot, rules_v1.nearest_hour(observed_at), 'rating', rating, rating
from rules_v1.ratings_of(slugs, from_at, to_at, cast([] as timestamptz[]));
