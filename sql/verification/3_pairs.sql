-- Pairs: each forecast beside the observation that verifies it, with its scores.
--
-- A forecast for an hour meets that hour's observation. A forecast for a period or a shore meets
-- the highest observation within it. Only what was observed after the issue time counts.
--
-- In: chosen_forecasts, chosen_observations and chosen_persistence.
--
-- Out: forecast_pairs.

-- One row per chosen forecast and observation that verifies it. A period includes its start and not
-- its end, and is not verified until it is over.
create view main.matched_forecasts as
with observations as materialized (select * from main.chosen_observations),

forecasts as not materialized (
    select *, valid_from = valid_to and not ends_with(place, ' shore') as is_for_one_hour
    from main.chosen_forecasts
),

single_hours as (
    select *, place as site, rules_v1.nearest_hour(valid_from) as valid_at
    from forecasts
    where is_for_one_hour
),

covered_hours as (
    select
        forecasts.*,
        site,
        rules_v1.hours_after(
            rules_v1.nearest_hour(valid_from),
            unnest(range(cast(ceil(rules_v1.hours_apart(valid_from, valid_to)) as bigint) + 1))
        ) as valid_at
    from forecasts
    inner join main.place_sites using (place)
    where not is_for_one_hour and valid_to <= now()
),

matched as (
    select *
    from single_hours
    inner join observations using (site, channel, valid_at)
    where valid_at > issue_time
    union all by name
    select *
    from covered_hours
    inner join observations using (site, channel, valid_at)
    where valid_at > issue_time
        and (valid_from = valid_to or (observed_at >= valid_from and observed_at < valid_to))
    qualify row_number() over (
        partition by label, place, channel, issued_at, valid_from, valid_to
        order by height desc nulls last, observed_at, site
    ) = 1
)

select * exclude (is_for_one_hour, height)
from matched;

-- One row per issue time of the chosen forecasts, guidance point and hour of the next 120: the
-- guidance that a program would have been given. Hindsight stands in where no model run was out.
create view main.chosen_guidance as
with asked as materialized (
    select distinct issue_time, guidance_point_id from main.chosen_runs
),

kinds as (
    select distinct issue_time, guidance_kind
    from asked
    cross join (select distinct guidance_kind from rules_v1.checked_guidance)
),

ahead as (
    select
        issue_time,
        point_id as guidance_point_id,
        valid_at,
        min(guidance_kind) as guidance_kind,
        arg_min(columns(['hs_m', 'tp_s', 'dir_deg']), guidance_kind = 'hindsight')
    from rules_v1.visible_guidance((select list(issue) from kinds as issue))
    where lead_h >= 1 and point_id in (select guidance_point_id from asked)
    group by issue_time, point_id, valid_at
)

select *, rules_v1.refracted_face_ft(rules_v1.shoaled_height_ft(hs_m, tp_s)) as face_ft
from ahead;

-- The share of outcomes that a range is taken to claim, where its table does not say.
create macro main.usual_coverage() as 0.8e0;

-- Whether an observation reached the threshold of one of a forecast's probabilities. If that is
-- the probability of passing it, then reaching it is not enough.
create macro main.is_reached(chance, observed) as
if(chance.is_strict, observed > chance.threshold, observed >= chance.threshold);

-- One row per chosen forecast and observation that verifies it, between verify_from and verify_to:
-- its error, the baselines' errors, and the scores of whatever uncertainty it stated. A bound that
-- is a date is a day at the site, and both bounds are included.
--
-- The error and the baselines are those of a grade under the rules v1. A baseline that has nothing
-- to go on takes the other's value. The scores of uncertainty take a lifeguard's range at its
-- middle, and are not given for directions. A forecast's outermost quantiles are also its range, if
-- their levels are as far from each end.
create view main.forecast_pairs as
with bounds as (
    select
        cast(getvariable('verify_from') as varchar) as since,
        cast(getvariable('verify_to') as varchar) as until
),

paired as (
    select
        matched.*,
        columns(['region', 'island', 'shore', 'buoy_id', 'guidance_kind', 'persistence']),
        rules_v1.channel_value(
            channel, face_ft, hs_m, tp_s, dir_deg, rules_v1.passthrough_rating(sea, run, k)
        ) as passthrough,
        (truth_low + truth_high) / 2 as observed,
        if(channel = 'dir', null, observed) as outcome,
        range_low is null and round(quantiles[1].level + quantiles[-1].level, 9) = 1
        and quantiles[1].level < 0.5 as has_range_of_quantiles,
        if(has_range_of_quantiles, quantiles[1].amount, range_low) as low,
        if(has_range_of_quantiles, quantiles[-1].amount, range_high) as high,
        if(
            has_range_of_quantiles,
            quantiles[-1].level - quantiles[1].level,
            coalesce(stated_coverage, main.usual_coverage())
        ) as claimed
    from main.matched_forecasts as matched
    inner join main.chosen_persistence as run using (site, channel, issue_time)
    left join main.chosen_guidance as sea using (issue_time, guidance_point_id, valid_at)
    cross join rules_v1.rating_constants as k
    cross join bounds
    where (
        if(main.is_date(since), local_day >= since::date, valid_at >= since::timestamptz)
        and if(main.is_date(until), local_day <= until::date, valid_at <= until::timestamptz)
    ) is not false
)

select
    columns(['label', 'channel', 'place', 'site', 'region', 'island', 'shore', 'buoy_id']),
    columns(['issued_at', 'issue_time', 'valid_from', 'valid_to', 'observed_at', 'local_day']),
    cast(rules_v1.hours_apart(issue_time, valid_at) as integer) as lead_h,
    main.day_of_lead(lead_h) as lead_day,
    coalesce(lodged_at > observed_at, false) as is_late,
    columns(['truth_low', 'truth_high', 'observed', 'forecast', 'probabilities', 'guidance_kind']),
    main.residual_of(channel, forecast, observed) as residual,
    rules_v1.pair_error(channel, forecast, truth_low, truth_high) as error,
    rules_v1.pair_error(channel, coalesce(persistence, passthrough), truth_low, truth_high)
        as persistence_error,
    rules_v1.pair_error(channel, coalesce(passthrough, persistence), truth_low, truth_high)
        as passthrough_error,
    if(low + outcome is null, null, claimed) as claimed_coverage,
    if(low is null, null, outcome between low and high) as is_covered,
    proper_scores.interval_score(low, high, outcome, claimed) as interval_score,
    list_avg(
        list_transform(
            quantiles,
            lambda quantile: proper_scores.pinball_loss(quantile.amount, quantile.level, outcome)
        )
    ) as pinball,
    proper_scores.ensemble_crps(members, outcome) as crps,
    list_avg(
        list_transform(
            probabilities,
            lambda chance: proper_scores.brier_score(
                chance.probability, main.is_reached(chance, outcome)
            )
        )
    ) as brier
from paired;
