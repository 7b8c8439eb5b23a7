-- One row per side ('a' or 'b'), channel and run that both lists of grades made. is_like says
-- whether the two sides were scored on the same pairs against the same baselines.
create macro main.paired_sums(a_grade_ids, b_grade_ids) as table
with sides as (
    select 'a' as side, * from main.run_sums(a_grade_ids)
    union all
    select 'b' as side, * from main.run_sums(b_grade_ids)
),

common as (
    select
        *,
        concat_ws(' ', rules, guidance_kind, pairs, main.bar_text(baseline_error_sums)) as bar
    from (select *, list_value(*columns('_error_sum$')) as baseline_error_sums from sides)
    qualify count(distinct side) over (partition by spot, issue_time) = 2
)

select
    * exclude (baseline_error_sums, bar),
    count(*) over (partition by spot, issue_time, channel, bar) = 2 as is_like
from common;
