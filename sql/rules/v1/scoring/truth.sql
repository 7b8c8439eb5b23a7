-- One row per spot, channel and observation, at the hour that it verifies.
create view rules_v1.truth as
with buoy_values as (
    select
        station_id,
        valid_at,
        unnest(['hs', 'tp', 'dir']) as channel,
        unnest([hs_m, tp_s, dir_deg]) as measured
    from rules_v1.buoy_truth
)

select
    spots.spot,
    buoy_values.valid_at,
    buoy_values.channel,
    buoy_values.measured as truth_low,
    buoy_values.measured as truth_high
from buoy_values
inner join (select distinct spot, buoy_id from rules_v1.backtest_runs) as spots
    on buoy_values.station_id = spots.buoy_id
where buoy_values.measured is not null

union all

select * from rules_v1.report_truth;
