-- One row per backtest run and observation: version 1's baselines, with climatology and recent.
create view rules_v2.baseline_values as
with placed as (
    select *, rules_v2.site(channel, spot, buoy_id) as site, rules_v2.utc_month(valid_at) as month
    from rules_v2.baseline_values
)

select
    placed.*,
    normals.climatology,
    rules_v2.recent(channel, persistence, middle, lead_h) as recent
from placed
left join rules_v2.climatology as normals using (channel, site, month)
left join rules_v2.recent_middles using (issue_time, channel, site);
