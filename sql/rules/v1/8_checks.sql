-- Checks: whether the program keeps the contract and behaves like the sea.
--
-- In: probes.
--
-- Out: checks, with a row for each grade and check. A finding is what one run showed about one
-- check, and a check passes if all its findings do.

-- One row per check, in the order that scorecards list them. A gate that fails zeroes the skill.
create view rules_v1.expectations as
select *
from (
    values
    (1, 'cli', false, 'a forecast in any argument order, and a non-zero exit for a bad call'),
    (2, 'schema', true, 'one JSON object with every field valid, with or without observations'),
    (3, 'horizon', true, 'the 120 hours after the issue time, in order'),
    (4, 'determinism', false, 'the same forecast from the same inputs'),
    (5, 'height_monotonic', false, 'at least 5% more mean face at each step up in height'),
    (6, 'period_monotonic', false, 'at least 5% more mean face at the longer period'),
    (7, 'shadowing', false, 'over 1 ft from inside the window, under 35% of that from the south'),
    (8, 'hawaiian_scale', false, 'hawaiian_ft within 0.25 ft or 10% of half of face_ft'),
    (9, 'flat', false, 'at most 1 ft of face in every hour'),
    (10, 'offline', false, 'a forecast, and no attempt to open a socket'),
    (11, 'unknown_spot', false, 'a non-zero exit and no forecast, for an unknown spot only')
) as checks (position, check_name, is_gate, expected);

-- The check that a probe of the sea's physics counts towards.
create macro rules_v1.physics_check(probe) as
case probe
    when 'shadow' then 'shadowing'
    when 'flat' then 'flat'
    else probe || '_monotonic'
end;

-- One row per check whose expectation leaves something out: the sentences that the prompt adds to
-- it. Between them they give every threshold, so that an agent need not find one by trial.
create view rules_v1.check_notes as
with seas as (
    select
        probe,
        string_agg(format('{:g} m at {:g} s', hs_m, tp_s), ', then ' order by position) as steps
    from rules_v1.probe_seas
    group by probe
)

select
    rules_v1.physics_check(probe) as check_name,
    format('The sea is about {}.', steps) as note
from seas
where probe <> 'shadow'

union all

values
('determinism', 'Values may differ by 1e-9. The hash seed and the folder''s name change.'),
('shadowing', 'These are mean faces, from one large swell at a break that faces north.');

-- One row per probe and check of how a program behaves when called: cli, schema, horizon,
-- offline and unknown_spot. Each takes the ordinary runs as a control, so silence passes none.
create view rules_v1.call_findings as
with probes as materialized (select * from rules_v1.probes)

select
    'cli' as check_name,
    grade_id,
    run_id,
    given,
    if(probe = 'bad_call', refused, gave_forecast) as passed,
    came_back
from probes
where probe in ('ordinary', 'reordered', 'bad_call')

union all

select
    'schema',
    grade_id,
    run_id,
    given,
    schema_fault is null,
    coalesce('no valid forecast (' || schema_fault || ')', came_back)
from probes
where probe in ('ordinary', 'no_observations') or (is_other_sea and outcome = 'ok')

union all

select
    'horizon',
    grade_id,
    run_id,
    given,
    gave_forecast and horizon_fault is null,
    case
        when not gave_forecast then came_back
        when horizon_fault is null then 'every hour, in order'
        else format('the wrong hours ({})', horizon_fault)
    end
from probes
where probe = 'ordinary' or (is_other_sea and gave_forecast)

union all

select
    'offline',
    grade_id,
    run_id,
    given,
    gave_forecast and not tried_socket,
    if(tried_socket, 'an attempt to open a socket', came_back)
from probes
where probe = 'ordinary' or tried_socket

union all

select
    'unknown_spot',
    grade_id,
    run_id,
    given,
    if(probe = 'unknown_spot', refused, gave_forecast),
    came_back
from probes
where probe in ('ordinary', 'unknown_spot');

-- One row per probe and check of how the face answers to the sea: height_monotonic,
-- period_monotonic, shadowing and flat. A probe is compared with the step before it in its group.
create view rules_v1.physics_findings as
with steps as (
    select
        *,
        lag(mean_face_ft) over (
            partition by grade_id, probe, probe_group order by probe_step
        ) as previous_face_ft
    from rules_v1.probes
    where probe in ('height', 'period', 'shadow', 'flat')
)

select
    rules_v1.physics_check(probe) as check_name,
    grade_id,
    run_id,
    given,
    -- Rounded, so that a rise of exactly 5% is not lost to binary fractions.
    case
        when probe = 'flat' then max_face_ft <= 1
        when probe = 'shadow' and probe_step = 1 then round(mean_face_ft, 9) > 1
        when probe = 'shadow' then round(mean_face_ft - 0.35 * previous_face_ft, 9) < 0
        when probe_step = 1 then gave_forecast
        else mean_face_ft > previous_face_ft
            and round(mean_face_ft - 1.05 * previous_face_ft, 9) >= 0
    end is true as passed,
    case
        when not gave_forecast then came_back
        when probe = 'flat' then format('a face of up to {:.2f} ft', max_face_ft)
        when previous_face_ft is null then format('a mean face of {:.2f} ft', mean_face_ft)
        else format('a mean face of {:.2f} ft, then {:.2f} ft', previous_face_ft, mean_face_ft)
    end as came_back
from steps;

-- One row per run in probe_hours that breaks the Hawaiian scale, with the first hour that does.
create view rules_v1.hawaiian_breaches as
select
    grade_id,
    run_id,
    arg_min(
        format('hawaiian_ft {} with face_ft {}', coalesce(hawaiian_ft, 'nan'), face_ft), lead_h
    ) as breach
from rules_v1.probe_hours
where hawaiian_ft is null
    or round(abs(hawaiian_ft - face_ft / 2) - greatest(0.25, 0.10 * face_ft / 2), 9) > 0
group by grade_id, run_id;

-- One row per probe that hawaiian_scale looks at.
create view rules_v1.hawaiian_findings as
select
    'hawaiian_scale' as check_name,
    grade_id,
    run_id,
    given,
    gave_forecast and breach is null as passed,
    if(gave_forecast, coalesce(breach, 'half the face in every hour'), came_back) as came_back
from rules_v1.probes
left join rules_v1.hawaiian_breaches using (grade_id, run_id)
where probe = 'ordinary' or (is_other_sea and gave_forecast);

-- One row per repeated probe, compared with the ordinary run of its group. Values count as equal
-- within 1e-9, since a sum over threads can differ in its last bits.
create view rules_v1.determinism_findings as
with hours as (
    select
        grade_id,
        probe_group,
        lead_h,
        valid_at,
        unnest([1, 2, 3, 4, 5, 6]) as field,
        unnest([face_ft, hawaiian_ft, hs_m, tp_s, dir_deg, rating]) as printed
    from rules_v1.probe_hours
    where probe in ('ordinary', 'repeat')
),

differences as (
    select grade_id, probe_group, lead_h
    from hours
    group by grade_id, probe_group, lead_h, valid_at, field
    having count(*) <> 2
        or count(printed) = 1
        or (max(printed) <> min(printed) and max(printed) - min(printed) > 1e-9)
),

differing as (
    select grade_id, probe_group, count(distinct lead_h) as hours
    from differences
    group by grade_id, probe_group
)

select
    'determinism' as check_name,
    grade_id,
    run_id,
    given,
    gave_forecast and differing.hours is null as passed,
    case
        when not gave_forecast then came_back
        when differing.hours is null then 'the same forecast'
        else format('a forecast that differs in {} hours', differing.hours)
    end as came_back
from rules_v1.probes
left join differing using (grade_id, probe_group)
where probe = 'repeat';

-- One row per check and run that it looks at. To add a check, add its rows to these.
create view rules_v1.findings as
select * from rules_v1.call_findings
union all by name
select * from rules_v1.physics_findings
union all by name
select * from rules_v1.hawaiian_findings
union all by name
select * from rules_v1.determinism_findings;

-- One row per grade and check. It passes if all its findings do, and its detail tells of the
-- first that failed, or else of the last.
create view rules_v1.checks as
select
    grade_id,
    check_name,
    bool_and(passed is true) as passed,
    arg_min(
        format('Given {}. Got {}. Expected {}.', given, came_back, expected),
        (passed is true, if(passed, -run_id, run_id))
    ) as detail
from rules_v1.findings
inner join rules_v1.expectations using (check_name)
group by grade_id, check_name;
