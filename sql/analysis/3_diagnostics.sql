-- Diagnostics: figures that show how a forecast goes wrong. None of them counts in a reward.
--
-- In: pair_details, and each run's error sums.
--
-- Out: point_metrics (bias and scatter), worst_misses, advisory_hits (how well High Surf Advisories
-- were called) and skill_averaged_per_run.

-- One row per grade and channel: bias, RMSE and scatter index, over the runs that did not fail.
-- A lifeguard range counts as its midpoint here, unlike in the error that is scored.
create view main.point_metrics as
select
    columns(['grade_id', 'program', 'rules', 'data_kind', 'guidance_kind']),
    channel,
    count(error) as pairs,
    count(residual) as forecast_pairs,
    favg(residual) as bias,
    sqrt(favg(residual * residual)) as rmse,
    -- Directions have no mean to scale by.
    stddev_pop(residual) / nullif(
        favg(observed) filter (where residual is not null and channel <> 'dir'), 0
    ) as scatter_index
from main.pair_details
group by all;

-- One row per grade, channel and run that had any error: its largest one, ranked within the
-- channel. A run is listed only once, because a missed swell would otherwise fill the list with
-- neighbouring hours.
create view main.worst_misses as
with worst as (
    select *
    from main.pair_details
    where forecast is not null and error > 0
    qualify row_number() over (
        partition by grade_id, channel, run_id order by error desc, lead_h, truth_low, truth_high
    ) = 1
)

select
    columns(['grade_id', 'program', 'rules', 'data_kind', 'guidance_kind']),
    channel,
    row_number() over (partition by grade_id, channel order by error desc, run_id) as rank,
    spot,
    issue_time,
    lead_h,
    valid_at,
    truth_low,
    truth_high,
    forecast,
    persistence,
    passthrough,
    error
from worst

union all by name

select * from main.missing_pairs;

-- One row per spot whose region has a threshold of surf: the face height of an advisory there.
create view main.advisory_heights as
select spot, island, shore, threshold as advisory_ft
from main.sites
inner join main.site_thresholds using (site)
where channel = 'surf' and spot is not null;

-- One row per grade, shore, advisory height and forecaster: how often advisory surf was forecast
-- and reported. A report counts by its midpoint, and a failed run gives no warning.
create view main.advisory_hits as
with forecasts as (
    select
        *,
        unnest(['program', 'persistence', 'passthrough']) as forecaster,
        unnest([forecast, persistence, passthrough]) as face_ft
    from main.pair_details
    where channel = 'surf'
),

events as (
    select
        forecasts.*,
        heights.advisory_ft,
        coalesce(face_ft >= heights.advisory_ft, false) as warned,
        observed >= heights.advisory_ft as happened
    from forecasts
    inner join main.advisory_heights as heights using (spot)
    where forecaster <> 'passthrough' or guidance_kind <> 'none'
)

select
    columns(['grade_id', 'program', 'rules', 'data_kind', 'guidance_kind']),
    shore,
    advisory_ft,
    forecaster,
    count(*) as pairs,
    count(*) filter (where warned and happened) as hits,
    count(*) filter (where not warned and happened) as misses,
    count(*) filter (where warned and not happened) as false_alarms,
    count(*) filter (where not warned and not happened) as correct_negatives,
    main.probability_of_detection(hits, misses) as probability_of_detection,
    main.false_alarm_ratio(hits, false_alarms) as false_alarm_ratio,
    main.critical_success_index(hits, misses, false_alarms) as critical_success_index
from events
group by grade_id, program, rules, data_kind, guidance_kind, shore, advisory_ft, forecaster

union all by name

select * exclude (channel), channel as forecaster from main.missing_pairs;

-- What a grade's forecast skill would be if each run were scored alone and the results averaged,
-- whatever its gate. The rules pool errors instead, because averaging would pay for lucky runs.
create macro main.skill_averaged_per_run(grade) as (
    with channels as (
        select
            columns(['rules', 'run_id', 'channel']),
            by_rules.channel_skill(rules, error_sum, list_value(*columns('_error_sum$'))) as skill,
            by_rules.effective_weight(rules, weight, sum(weight) over (partition by run_id))
                as effective_weight
        from main.run_sums([grade])
    ),

    runs as (
        select by_rules.gated_mean(
            rules, by_rules.clipped_skill(rules, skill), effective_weight, channel, true
        ) as run_skill
        from channels
        group by rules, run_id
    )

    select favg(run_skill) from runs
);
