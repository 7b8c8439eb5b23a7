-- One row per channel, site of the backtest and good observation from the development years.
create view rules_v2.development_observations as
with buoys as (
    select
        unnest(['hs', 'tp', 'dir']) as channel,
        station_id as site,
        observed_at,
        unnest([hs_m, tp_s, dir_deg]) as observed
    from rules_v2.checked_buoys(rules_v2.development_start(), rules_v2.development_end())
    where flag is null
        and greatest(observed_at, available_at) < rules_v2.development_end()
        and station_id in (select buoy_id from rules_v2.backtest_runs)
),

reports as materialized (
    select spot, observed_at, midpoint_ft
    from rules_v2.good_reports(
        rules_v2.backtest_spots(), rules_v2.development_start(), rules_v2.development_end()
    )
    where greatest(observed_at, available_at) < rules_v2.development_end()
)

select * from buoys
where observed is not null

union all

select 'surf', spot, observed_at, midpoint_ft from reports

union all

select 'rating', spot, observed_at, rating
from rules_v2.ratings_of(
    rules_v2.backtest_spots(),
    rules_v2.development_start(),
    rules_v2.development_end(),
    cast([] as timestamptz[])
)
inner join reports using (spot, observed_at);
