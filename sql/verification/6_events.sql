-- Events: how well each label called the big days, and where it went most wrong.
--
-- In: the counted rows of compared_pairs, and the thresholds of each site's region. For a channel
-- that verify_thresholds names, its thresholds hold at every site instead.
--
-- Out: reliability, forecast_events, event_scores and forecast_busts.

-- One row per label, channel, threshold and tenth of the scale of probability: how often what was
-- given that chance then happened. A reliable label has a frequency near its probability.
create view main.reliability as
with chances as (
    select label, channel, observed, unnest(probabilities) as chance
    from main.compared_pairs
    where is_counted and brier is not null
)

select
    label,
    channel,
    chance.threshold,
    least(floor(round(10 * chance.probability, 9)), 9) / 10 as probability_from,
    count(*) as pairs,
    favg(chance.probability) as probability,
    favg(cast(main.is_reached(chance, observed) as integer)) as frequency,
    favg(proper_scores.brier_score(chance.probability, main.is_reached(chance, observed))) as brier
from chances
group by all;

-- One row per counted pair that has a single value, and threshold: whether that was forecast, and
-- whether it happened. A range counts at its middle, and reaching a threshold is enough. An area is
-- one shore of one island, or one buoy.
create view main.threshold_pairs as
with given as (
    select
        split_part(setting, '=', 1) as channel,
        cast(split_part(setting, '=', 2) as double) as threshold
    from (select unnest(cast(getvariable('verify_thresholds') as varchar[])) as setting)
),

in_force as (
    select distinct site, channel, threshold from main.sites cross join given
    union all
    select * from main.site_thresholds where channel not in (select channel from given)
)

select
    columns(['label', 'channel', 'threshold', 'issue_time', 'observed_at', 'observed', 'lead_day']),
    coalesce(island || ' ' || shore || ' shore', site) as area,
    coalesce(shore, site) as shore,
    forecast >= threshold as was_forecast,
    observed >= threshold as happened
from main.compared_pairs
inner join in_force using (site, channel)
where is_counted and forecast is not null;

-- One row per label and event, which is a spell in which an area's observations reached a
-- threshold, with no gap over 36 hours. The warning time runs to its onset, from the first issue
-- that forecast the threshold for one of those observations. It is null if none did by then.
create view main.forecast_events as
with hits_and_misses as materialized (select * from main.threshold_pairs where happened),

moments as (
    select
        *,
        coalesce(
            rules_v1.hours_apart(observed_at, lag(observed_at) over earlier) > 36, true
        ) as is_onset
    from (select distinct channel, threshold, area, observed_at from hits_and_misses)
    window earlier as (partition by channel, threshold, area order by observed_at)
),

spells as (
    select
        columns(['channel', 'threshold', 'area', 'observed_at']),
        max(if(is_onset, observed_at, null)) over (
            partition by channel, threshold, area order by observed_at
        ) as onset_at
    from moments
)

select
    columns(['label', 'channel', 'threshold', 'area', 'shore', 'onset_at']),
    max(observed_at) as last_at,
    max(observed) as peak,
    max(rules_v1.hours_apart(issue_time, onset_at)) filter (
        where was_forecast and issue_time < onset_at
    ) as warning_h
from hits_and_misses
inner join spells using (channel, threshold, area, observed_at)
group by all;

-- One row per label, channel, threshold, shore and day of lead: the pairs that were hits, misses
-- and false alarms, and the events that were warned of. A null shore or day stands for all of them.
-- For a day of lead, an event counts as warned of if its warning time reaches into that day.
create view main.event_scores as
with counts as (
    select
        columns(['label', 'channel', 'threshold', 'shore', 'lead_day']),
        count(*) filter (where was_forecast and happened) as hits,
        count(*) filter (where not was_forecast and happened) as misses,
        count(*) filter (where was_forecast and not happened) as false_alarms,
        count(*) filter (where not was_forecast and not happened) as correct_negatives
    from main.threshold_pairs
    group by label, channel, threshold, cube (shore, lead_day)
)

select
    counts.*,
    main.probability_of_detection(hits, misses) as probability_of_detection,
    main.false_alarm_ratio(hits, false_alarms) as false_alarm_ratio,
    main.critical_success_index(hits, misses, false_alarms) as critical_success_index,
    count(onset_at) as events,
    count(*) filter (where warning_h > 24 * (coalesce(lead_day, 1) - 1)) as events_warned,
    favg(warning_h) filter (where warning_h > 24 * (coalesce(lead_day, 1) - 1)) as mean_warning_h
from counts
left join main.forecast_events as events
    on counts.label = events.label and counts.channel = events.channel
        and counts.threshold = events.threshold
        and coalesce(counts.shore, events.shore) = events.shore
group by all;

-- One row per label, channel and bust, ranked by size. A bust is the worst error on a region's
-- shore, or at a buoy, of any within two days of it. So a missed swell is listed once, however many
-- runs, hours and spots missed it.
create view main.forecast_busts as
with days as (
    select
        label,
        channel,
        coalesce(region || ' ' || shore, site) as coast,
        local_day,
        arg_min(
            struct_pack(
                error, site, observed_at, issued_at, lead_h, truth_low, truth_high, forecast
            ),
            (-round(error, 9), observed_at, lead_h, site, issued_at, forecast)
        ) as worst
    from main.compared_pairs
    where is_counted and error > 0
    group by all
),

busts as (
    select label, channel, local_day, unnest(worst)
    from days
    qualify local_day = arg_min(local_day, (-round(worst.error, 9), local_day)) over (
        partition by label, channel, coast order by local_day - cast('1970-01-01' as date)
        range between 2 preceding and 2 following
    )
)

select
    row_number() over (
        partition by label, channel order by round(error, 9) desc, observed_at, site
    ) as rank,
    *
from busts;
