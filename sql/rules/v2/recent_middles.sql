-- One row per issue time, channel and site with a visible observation: the middle of the 14 days.
create view rules_v2.recent_middles as
with observations as (
    select
        issue_time,
        unnest(['hs', 'tp', 'dir']) as channel,
        station_id as site,
        unnest([hs_m, tp_s, dir_deg]) as observed
    from rules_v2.input_buoys
    where station_id in (select buoy_id from rules_v2.backtest_runs)
    union all
    select issue_time, 'surf', spot, (low_ft + high_ft) / 2
    from rules_v2.input_surf_reports
    where spot in (select spot from rules_v2.backtest_runs)
    union all
    select issue_time, 'rating', spot, rating
    from rules_v2.report_ratings
    where issue_time is not null
)

select issue_time, channel, site, rules_v2.middle(channel, observed) as middle
from observations
where observed is not null
group by issue_time, channel, site;
