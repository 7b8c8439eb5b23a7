-- Breakdowns: a grade's errors and skill, grouped by lead, place, season or size of surf.
--
-- In: the pairs and channels that each grade stored, and the catalog of spots.
--
-- Out: pair_details, which says where and when each pair was; errors_by, which groups it by any of
-- its columns; and a skill_by view for each usual grouping.

-- The class of a face height in feet. The names sort by size.
create macro main.surf_size(face_ft) as
case
    when face_ft < 3 then '00-03 ft'
    when face_ft < 6 then '03-06 ft'
    when face_ft < 12 then '06-12 ft'
    when face_ft < 20 then '12-20 ft'
    when face_ft >= 20 then '20+ ft'
    else 'unreported'
end;

-- One row per grade, run and observation: what was forecast, what was seen, and where and when. It
-- has the value and error of every baseline, which are null where the grade's rules lack that
-- baseline. A lean grade has only its row of missing_pairs.
create view main.pair_details as
with placed as (
    select
        grade_id,
        grades.program,
        grades.rules,
        grades.data_kind,
        grades.guidance_kind,
        runs.spot,
        spots.island,
        spots.shore,
        runs.issue_time,
        rules_v1.hours_after(runs.issue_time, pairs.lead_h) as valid_at,
        main.day_of_lead(pairs.lead_h) as lead_day,
        pairs.* exclude (grade_id),
        (pairs.truth_low + pairs.truth_high) / 2 as observed
    from main.grade_pairs as pairs
    inner join main.grade_runs as runs using (grade_id, run_id)
    inner join main.grade_records as grades using (grade_id)
    left join main.spots on runs.spot = spots.spot
)

select
    *,
    main.residual_of(channel, forecast, observed) as residual,
    if(rules_v2.utc_month(valid_at) between 5 and 9, 'summer', 'winter') as season,
    -- A surf pair is classed by its own report, and any other by the mean of that day's reports.
    main.surf_size(
        coalesce(
            if(channel = 'surf', observed, null),
            avg(if(channel = 'surf', observed, null)) over (partition by grade_id, run_id, lead_day)
        )
    ) as surf_size
from placed

union all by name

select * from main.missing_pairs;

-- Another name for pair_details.
create view main.scored_pairs as
select * from main.pair_details;

-- One row per grade and channel: the figures behind the reward, exactly as they were recorded.
create view main.errors_by_channel as
select
    grade_id,
    columns(['program', 'rules', 'data_kind', 'guidance_kind']),
    channels.* exclude (grade_id),
    columns('^(.*)error_sum$') / pairs as "\1mae",
    rule_channels.unit,
    rules_v2.is_implausible(skill, pairs) as is_implausible
from main.grade_channels as channels
inner join main.grade_records as grades using (grade_id)
inner join main.rule_channels using (rules, channel);

-- Another name for errors_by_channel.
create view main.skill_by_channel as
select * from main.errors_by_channel;

-- One row per grade, channel and combination of the pair_details columns named in a list, such as
-- ['island', 'lead_day']. Counts and sums add up to the grade's. Skill is measured against the
-- baseline that is best within the row.
create macro main.errors_by(dimensions) as table
with sums as (
    select
        columns(['grade_id', 'program', 'rules', 'data_kind', 'guidance_kind', 'channel']),
        columns(dimensions),
        count(error) as pairs,
        fsum(columns('^(.+_)?error$')) as "\0_sum"
    from main.pair_details
    group by all
),

means as (
    select
        *,
        columns('^(.*)error_sum$') / pairs as "\1mae",
        list_value(*columns('_error_sum$')) as baseline_error_sums
    from sums
),

skills as (
    -- The one row of a lean grade has no pairs, and so no skill.
    select
        * exclude (baseline_error_sums),
        if(pairs > 0, by_rules.channel_skill(rules, error_sum, baseline_error_sums), null)
            as skill_unclipped
    from means
)

select *, if(pairs > 0, by_rules.clipped_skill(rules, skill_unclipped), null) as skill
from skills;

-- Another name for errors_by.
create macro main.skill_by(dimensions) as table
select * from main.errors_by(dimensions);

-- One row per grade, channel and hour of lead.
create view main.skill_by_lead as
select * from main.errors_by(['lead_h']);

-- One row per grade, channel and day of lead.
create view main.skill_by_day as
select * from main.errors_by(['lead_day']);

-- One row per grade, channel and spot.
create view main.skill_by_spot as
select * from main.errors_by(['spot']);

-- One row per grade, channel and shore.
create view main.skill_by_shore as
select * from main.errors_by(['shore']);

-- One row per grade, channel and island.
create view main.skill_by_island as
select * from main.errors_by(['island']);

-- One row per grade, channel and season.
create view main.skill_by_season as
select * from main.errors_by(['season']);

-- One row per grade, channel and class of reported surf.
create view main.skill_by_surf_size as
select * from main.errors_by(['surf_size']);
