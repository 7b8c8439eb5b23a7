-- One row per spot, issue time and channel in a list of grades: the sums that are resampled. A run
-- that several of the grades made counts once, from the newest. A lean grade is an error.
create macro main.run_sums(grade_ids) as table
with sums as (
    select
        grade_id,
        run_id,
        channel,
        count(*) as pairs,
        fsum(columns('^(.+_)?error$')) as "\0_sum"
    from main.grade_pairs
    where grade_id in (select unnest(grade_ids))
    group by all
    union all by name
    select error('Grade ' || grade_id || ' is lean: its pairs were not kept.') as grade_id
    from main.lean_grades
    where list_contains(grade_ids, grade_id)
)

select
    grades.rules,
    grades.data_kind,
    grades.guidance_kind,
    grades.gate_open,
    -- Two worlds may happen to run one spot at one time.
    concat_ws('@', runs.spot, worlds.world_id) as spot,
    runs.issue_time,
    sums.*,
    channels.weight
from sums
inner join main.grade_runs as runs using (grade_id, run_id)
inner join main.grade_channels as channels using (grade_id, channel)
inner join main.grade_records as grades using (grade_id)
left join main.grade_worlds as worlds using (grade_id)
qualify rank() over (
    partition by runs.spot, runs.issue_time, worlds.world_id
    order by grades.graded_at desc, grade_id desc
) = 1;
