-- What is verified: the chosen forecasts, with today's observations and baselines for them.
--
-- Every later view answers for the choice that four variables make. None has to be set.
--
--     set variable verify_labels = ['office', 'model'];
--     set variable verify_from = '2026-07-01';
--     set variable verify_to = '2026-07-31';
--     set variable verify_thresholds = ['surf=15', 'hs=2.5'];
--
-- A grade's truth and baselines are views of its runs, which are all at spots. A lodged forecast
-- has no run, and may be for a buoy or a shore. So this chapter calls the macros beneath those
-- views, which say what counts as an observation and what was visible when.
--
-- In: lodged_forecasts, the forecasts that grades stored, and the data as the rules v1 read it.
--
-- Out: chosen_forecasts, chosen_observations, and what the baselines had to go on.

-- Whether a text that bounds the verification is a date, as opposed to an instant.
create macro main.is_date(bound) as length(bound) <= 10;

-- One row per graded program that verify_labels names, run, hour and channel, as a forecast. A
-- name is a grade's id, or a program's such as mine or mine~1, and a label of that name comes
-- first. A run that was graded twice counts once, and one that failed counts as unanswered.
create view main.graded_forecasts as
with names as (
    select unnest(cast(getvariable('verify_labels') as varchar[])) as label
    except
    select label from main.lodged_forecasts where removed_in is null
),

grades as (
    select label, grade_id, records.graded_at, records.reward is null as is_table
    from main.grade_records as records
    inner join main.program_versions as versions
        on rtrim(records.program, '/') = versions.program
            and records.submission_sha256 = versions.submission_sha256
    inner join names on label in (version_name, grade_id)
    where grade_id not in (select grade_id from main.grade_worlds)
),

runs as (
    select label, grade_id, run_id, spot, issue_time, if(is_table, graded_at, null) as lodged_at
    from grades
    inner join main.grade_runs using (grade_id)
    inner join main.grade_verdicts using (grade_id, run_id)
    where probe is null and not failed
    qualify row_number() over (
        partition by label, spot, issue_time order by graded_at desc, grade_id desc
    ) = 1
)

select
    label,
    spot as place,
    channel,
    issue_time as issued_at,
    valid_at as valid_from,
    valid_at as valid_to,
    rules_v1.channel_value(channel, face_ft, hs_m, tp_s, dir_deg, rating) as forecast,
    lodged_at
from runs
inner join main.grade_forecasts using (grade_id, run_id)
cross join rules_v1.channel_weights
where forecast is not null;

-- One row per forecast that is verified: the newest version that is not void, of each label in
-- verify_labels, or of every label if that is not set.
create view main.chosen_forecasts as
with standing as not materialized (
    select * exclude (source, is_late, is_void, ingest_number, removed_in)
    from main.lodged_forecasts
    where removed_in is null and not is_void
        and list_contains(cast(getvariable('verify_labels') as varchar[]), label) is not false
),

newest as (
    select standing.* exclude (version)
    from standing
    anti join (select * from standing where version > 1) as amended
        on standing.label = amended.label and standing.place = amended.place
            and standing.channel = amended.channel and standing.issued_at = amended.issued_at
            and standing.valid_from = amended.valid_from and standing.valid_to = amended.valid_to
            and standing.version < amended.version
)

select *, main.issue_hour(issued_at) as issue_time
from (select * from newest union all by name select * from main.graded_forecasts)
-- This only spares work, with room for any time zone. forecast_pairs keeps to the exact bounds.
where (
    valid_to >= rules_v1.hours_after(cast(getvariable('verify_from') as timestamptz), -48)
    and valid_from <= rules_v1.hours_after(cast(getvariable('verify_to') as timestamptz), 72)
) is not false;

-- One row per site, channel and issue time of the chosen forecasts, with the site's stations and
-- the span of time that they are for.
create view main.chosen_runs as
with runs as (
    select place, channel, issue_time, min(valid_from) as first_at, max(valid_to) as last_at
    from main.chosen_forecasts
    group by all
)

select sites.*, channel, issue_time, min(first_at) as first_at, max(last_at) as last_at
from runs
inner join main.place_sites using (place)
inner join main.sites using (site)
group by all;

-- One row per site, channel and observation that a chosen forecast could meet. A buoy counts once
-- an hour, as in a grade. Of several observations, the highest is the one with the greatest
-- `height`, which for a direction is the height of the waves then.
create view main.chosen_observations as
with wanted as materialized (
    select
        columns(['site', 'spot', 'buoy_id', 'time_zone', 'channel']),
        -- A report may be half an hour from its hour, and its period and wind two hours further.
        rules_v1.hours_after(min(first_at), -3) as first_at,
        rules_v1.hours_after(max(last_at), 3) as last_at
    from main.chosen_runs
    group by all
),

at_buoys as (
    select
        station_id as buoy_id,
        valid_at as observed_at,
        unnest(['hs', 'tp', 'dir']) as channel,
        unnest([hs_m, tp_s, dir_deg]) as measured,
        unnest([hs_m, tp_s, hs_m]) as height
    from rules_v1.buoy_hours(
        (select list(distinct buoy_id) from wanted),
        (select min(first_at) from wanted where channel in ('hs', 'tp', 'dir')),
        (select max(last_at) from wanted)
    )
),

at_spots as (
    select spot, observed_at, 'surf' as channel, low_ft, high_ft
    from rules_v1.good_reports(
        (select list(spot) from wanted where channel = 'surf'),
        (select min(first_at) from wanted),
        (select max(last_at) from wanted)
    )
    union all
    select spot, observed_at, 'rating', rating, rating
    from rules_v1.ratings_of(
        (select list(spot) from wanted where channel = 'rating'),
        (select min(first_at) from wanted where channel = 'rating'),
        (select max(last_at) from wanted),
        cast([] as timestamptz[])
    )
),

observations as (
    select
        columns(['site', 'time_zone', 'channel', 'observed_at', 'height']),
        measured as truth_low,
        measured as truth_high
    from at_buoys
    inner join wanted using (buoy_id, channel)
    where measured is not null
    union all by name
    select
        columns(['site', 'time_zone', 'channel', 'observed_at']),
        (low_ft + high_ft) / 2 as height,
        low_ft as truth_low,
        high_ft as truth_high
    from at_spots
    inner join wanted using (spot, channel)
)

select
    * exclude (time_zone),
    rules_v1.nearest_hour(observed_at) as valid_at,
    cast(timezone(time_zone, observed_at) as date) as local_day
from observations;

-- One row per site, channel and issue time of the chosen forecasts: the latest observation that a
-- program would have seen, which is the persistence baseline, and for a rating the latest wind.
create view main.chosen_persistence as
with asked as materialized (select * from main.chosen_runs),

at_buoys as (
    -- arg_max passes over records that lack the value.
    select
        issue_time,
        station_id as buoy_id,
        arg_max(columns(['hs_m', 'tp_s', 'dir_deg']), observed_at)
    from rules_v1.visible_buoys(
        (select list(distinct issue_time) from asked where channel in ('hs', 'tp', 'dir'))
    )
    where station_id in (select buoy_id from asked)
    group by issue_time, station_id
),

faces as (
    select issue_time, spot, arg_max((low_ft + high_ft) / 2, observed_at) as face_ft
    from rules_v1.visible_surf_reports(
        (select list(distinct issue_time) from asked where channel = 'surf')
    )
    group by issue_time, spot
),

rated as materialized (select spot, issue_time from asked where channel = 'rating'),

ratings as (
    select issue_time, spot, arg_max(rating, observed_at) as rating
    from rules_v1.ratings_of(
        (select list(distinct spot) from rated),
        (select rules_v1.hours_after(min(issue_time), -rules_v1.history_hours()) from rated),
        (select max(issue_time) from rated),
        (select list(distinct issue_time) from rated)
    )
    group by issue_time, spot
),

last_winds as (
    select
        issue_time,
        station_id as wind_station_id,
        arg_max(speed_ms, observed_at) as speed_ms,
        arg_max_null(dir_deg, observed_at) as wind_dir_deg
    from rules_v1.visible_winds((select list(distinct issue_time) from rated))
    where speed_ms is not null
    group by issue_time, station_id
)

select
    columns(['site', 'channel', 'issue_time', 'region', 'island', 'shore']),
    columns(['buoy_id', 'guidance_point_id', 'shore_normal_deg', 'wind_dir_deg']),
    coalesce(speed_ms, 0) as speed_ms,
    rules_v1.channel_value(channel, face_ft, hs_m, tp_s, dir_deg, rating) as persistence
from asked
left join at_buoys using (issue_time, buoy_id)
left join faces using (issue_time, spot)
left join ratings using (issue_time, spot)
left join last_winds using (issue_time, wind_station_id);
