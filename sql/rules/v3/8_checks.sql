-- Version 3 compares each physics probe with the backtest run that it was made from, and adds three
-- checks: reliable, clock and rating_consistent.

-- One row per check, in the order that scorecards list them.
create view rules_v3.expectations as
select
    * replace (
        case check_name
            when 'height_monotonic' then 'at least 5% more mean face from the higher swell'
            when 'shadowing' then 'over 1 ft from inside the window, under half that from the south'
            else expected
        end as expected
    )
from rules_v3.expectations

union all

values
(12, 'reliable', false, 'a valid forecast from every backtest run; the gate needs nine in ten'),
(13, 'clock', false, 'faces that differ by at most 0.05 ft or 5% on average'),
(14, 'rating_consistent', false, 'a rating within a step of one that the face and period allow');

-- One row per check whose expectation leaves something out: the sentences that the prompt adds.
create view rules_v3.check_notes as
select * from rules_v3.check_notes where check_name = 'determinism'

union all

select
    rules_v3.physics_check(probe) as check_name,
    if(
        probe = 'flat',
        format('The sea is about {:g} m at {:g} s, in the history too.', hs_m, tp_s),
        format(
            'The {}s in the guidance ahead grow, over {} h, to {:g} times what they were.',
            probe, ramp_hours, coalesce(hs_factor, tp_factor)
        )
    ) as note
from rules_v3.probe_changes
where probe in ('height', 'period', 'flat')

union all

values
(
    'shadowing',
    'These are mean faces after hour 72, from one large swell at a break that faces north.'
),
('clock', 'The same inputs are given again, with every time moved by some hours.'),
('rating_consistent', 'The allowed ratings are those between the worst wind and a calm.');

-- One row per probe and check of how the face answers to the sea. A height or period probe is
-- compared with the backtest run that it was made from, and shadowing's steps with each other.
create view rules_v3.physics_findings as
with faces as materialized (
    select
        grade_id,
        run_id,
        fsum(face_ft) / count(*) as mean_face_ft,
        -- By the fourth day, the swell that a program last saw has had time to fade.
        fsum(face_ft) filter (where lead_h > 72) / count(*) filter (where lead_h > 72) as late_ft
    from rules_v3.probe_hours
    semi join (select * from rules_v3.verdicts where gave_forecast) using (grade_id, run_id)
    group by grade_id, run_id
),

steps as (
    select
        probes.*,
        own.late_ft,
        origin.mean_face_ft as origin_ft,
        lag(own.late_ft) over (partition by probes.grade_id, probe, probe_group order by probe_step)
            as previous_ft,
        -- Pooled, since an honest fit may be level in one sea.
        fsum(own.mean_face_ft - 1.05 * origin.mean_face_ft)
            over (partition by probes.grade_id, probe) as spare_ft,
        fsum(own.mean_face_ft) over (partition by probes.grade_id, probe) as total_ft
    from rules_v3.probes
    left join faces as own on probes.grade_id = own.grade_id and probes.run_id = own.run_id
    left join faces as origin
        on probes.grade_id = origin.grade_id and probes.probe_group = origin.run_id
    where probe in ('height', 'period', 'shadow', 'flat')
)

select
    rules_v3.physics_check(probe) as check_name,
    grade_id,
    run_id,
    given,
    case
        when not gave_forecast or origin_ft is null then false
        when probe = 'flat' then max_face_ft <= 1
        when probe = 'shadow' and probe_step = 1 then round(late_ft, 9) > 1
        -- A wider margin than on a made-up sea, since the history here tells of another swell.
        when probe = 'shadow' then round(late_ft - 0.5 * previous_ft, 9) < 0
        else total_ft > 0 and round(spare_ft, 9) >= 0
    end is true as passed,
    case
        when not gave_forecast then came_back
        when origin_ft is null then 'a forecast, but none from the backtest run itself'
        when probe = 'flat' then format('a face of up to {:.2f} ft', max_face_ft)
        when probe = 'shadow' then concat(
            'a mean face in the last two days of ',
            format('{:.2f} ft, then ', previous_ft),
            format('{:.2f} ft', late_ft)
        )
        else format('a mean face of {:.2f} ft, then {:.2f} ft', origin_ft, mean_face_ft)
    end as came_back
from steps;

-- One row per probe that hawaiian_scale looks at, and per backtest run that breaks the scale.
create view rules_v3.hawaiian_findings as
select * from rules_v3.hawaiian_findings

union all

select 'hawaiian_scale', grade_id, run_id, given, false, breach
from rules_v3.probes
inner join rules_v3.hawaiian_breaches using (grade_id, run_id)
where probe = 'backtest' and gave_forecast;

-- One row per clock probe: whether its faces are nearly those of the backtest run that it was made
-- from. The sea does not know the hour, though a program might know when lifeguards look.
create view rules_v3.clock_findings as
with gaps as (
    select
        moved.grade_id,
        moved.run_id,
        fsum(abs(moved.face_ft - origin.face_ft)) / count(*) as gap_ft,
        fsum(least(moved.face_ft, origin.face_ft)) / count(*) as lower_ft
    from rules_v3.probe_hours as moved
    inner join main.grade_forecasts as origin
        on moved.grade_id = origin.grade_id
            and moved.probe_group = origin.run_id
            and moved.lead_h = origin.lead_h
    semi join (select * from rules_v3.verdicts where gave_forecast) as valid
        on origin.grade_id = valid.grade_id and origin.run_id = valid.run_id
    where moved.probe = 'clock'
    group by moved.grade_id, moved.run_id
)

select
    'clock' as check_name,
    grade_id,
    run_id,
    given,
    (gave_forecast and round(gap_ft - greatest(0.05, 0.05 * lower_ft), 9) <= 0) is true as passed,
    case
        when not gave_forecast then came_back
        when gap_ft is null then 'a forecast, but none from the backtest run itself'
        else format('faces that differ by {:.2f} ft on average', gap_ft)
    end as came_back
from rules_v3.probes
left join gaps using (grade_id, run_id)
where probe = 'clock';

-- One row for the ordinary run, and for each backtest run with a rating more than a step from any
-- that its face and period allow, between the worst wind and a calm.
create view rules_v3.rating_findings as
with hours as (
    select
        hours.*,
        rules_v3.rating(face_ft, rules_v3.score_in_wind(face_ft, tp_s, 0, k), k) as lowest,
        rules_v3.rating(face_ft, rules_v3.score_in_wind(face_ft, tp_s, 1, k), k) as highest
    from main.grade_forecasts as hours
    cross join rules_v3.rating_constants as k
),

breaches as (
    select
        grade_id,
        run_id,
        arg_min(
            format('rating {:g} with {:.1f} ft at {:.1f} s', rating, face_ft, tp_s), lead_h
        ) as breach
    from hours
    where rating < lowest - 1 or rating > highest + 1
    group by grade_id, run_id
)

select
    'rating_consistent' as check_name,
    grade_id,
    run_id,
    given,
    schema_fault is null and breach is null as passed,
    coalesce(
        breach, 'no valid forecast (' || schema_fault || ')', 'a rating that fits in every hour'
    ) as came_back
from rules_v3.probes
left join breaches using (grade_id, run_id)
where probe = 'ordinary' or (probe = 'backtest' and breach is not null);

-- One row per check and run that it looks at: version 1's checks, and three more.
create view rules_v3.findings as
select * from rules_v3.findings
union all by name
select * from rules_v3.clock_findings
union all by name
select * from rules_v3.rating_findings
union all by name
select
    'reliable' as check_name,
    grade_id,
    run_id,
    given,
    not failed as passed,
    coalesce(
        'no valid forecast (' || coalesce(schema_fault, horizon_fault) || ')', 'a valid forecast'
    ) as came_back
from rules_v3.backtest_verdicts;
