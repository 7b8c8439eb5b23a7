-- One row per lifeguard report at a list of spots in a span, and viewpoint: the rating of its
-- midpoint with the nearest period and wind. A null issue_time is the truth. Each issue time in
-- the list is a viewpoint too, which uses only what was visible then.
create macro rules_v1.ratings_of(slugs, from_at, to_at, issue_times) as table
with conditions as materialized (select * from rules_v1.nearby_conditions(slugs, from_at, to_at)),

viewpoints as (
    select null as issue_time, * from conditions
    union all
    select issues.issue_time, conditions.*
    from conditions
    inner join rules_v1.history_days(issue_times) as issues
        on rules_v1.utc_day(observed_at) = issues.day
    where rules_v1.is_visible(observed_at, available_at, issues.issue_time)
        and rules_v1.is_visible(record_observed_at, record_available_at, issues.issue_time)
),

nearest as (
    select
        issue_time,
        spot,
        observed_at,
        midpoint_ft,
        shore_normal_deg,
        arg_min(tp_s, rules_v1.nearness(record_observed_at, observed_at)) as tp_s,
        arg_min(wind, rules_v1.nearness(record_observed_at, observed_at)) as wind
    from viewpoints
    group by all
),

scored as (
    select
        nearest.*,
        k,
        rules_v1.rating_score(midpoint_ft, tp_s, wind[1], wind[2], shore_normal_deg, k) as score
    from nearest
    cross join rules_v1.rating_constants as k
)

select issue_time, spot, observed_at, rules_v1.rating(midpoint_ft, score, k) as rating
from scored
where score is not null;
