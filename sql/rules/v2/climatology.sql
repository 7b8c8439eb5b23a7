-- One row per channel, site and UTC calendar month: the middle of the development years'
-- observations, or of all the site's months where that month has none. A rating stays whole.
create view rules_v2.climatology as
with observations as (
    select channel, site, rules_v2.utc_month(observed_at) as month, observed
    from rules_v2.development_observations
),

middles as materialized (
    select
        channel,
        site,
        month,
        coalesce(
            quantile_disc(observed, 0.5) filter (where channel = 'rating'),
            round(rules_v2.middle(channel, observed), 9)
        ) as middle
    from observations
    group by channel, site, rollup (month)
)

select
    whole.channel,
    whole.site,
    months.month,
    coalesce(monthly.middle, whole.middle) as climatology
from middles as whole
cross join generate_series(1, 12) as months (month)
left join middles as monthly
    on whole.channel = monthly.channel
        and whole.site = monthly.site
        and months.month = monthly.month
where whole.month is null;
