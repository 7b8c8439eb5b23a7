-- One row per grade, run and observation: what was forecast, what was seen, and where and when.
-- It has the value and error of every baseline, null where the grade's rules lack that one.
-- A lean grade has only its row of missing_pairs.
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
        (pairs.lead_h + 23) // 24 as lead_day,
        pairs.* exclude (grade_id),
        (pairs.truth_low + pairs.truth_high) / 2 as observed
    from main.grade_pairs as pairs
    inner join main.grade_runs as runs using (grade_id, run_id)
    inner join main.grade_records as grades using (grade_id)
    left join main.spots on runs.spot = spots.spot
)

select
    *,
    if(channel = 'dir', rules_v2.turn_deg(forecast, observed), forecast - observed) as residual,
    if(rules_v2.utc_month(valid_at) between 5 and 9, 'summer', 'winter') as season,
    -- A lifeguard pair has its own size. A buoy's borrows that of the day's reports.
    main.surf_size(
        coalesce(
            if(channel = 'surf', observed, null),
            avg(if(channel = 'surf', observed, null)) over (partition by grade_id, run_id, lead_day)
        )
    ) as surf_size
from placed

union all by name

select * from main.missing_pairs;
