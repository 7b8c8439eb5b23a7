-- One row per grade, channel and combination of the pair_details columns named in a list, such as
-- ['island', 'lead_day']. Counts and sums add up to the grade's; skill is against the baseline
-- that is best within the row.
create macro main.errors_by(dimensions) as table
with sums as (
    select
        columns(['grade_id', 'program', 'rules', 'data_kind', 'guidance_kind', 'channel']),
        columns(dimensions),
        count(*) as pairs,
        fsum(columns('^(.+_)?error$')) as "\0_sum"
    from main.pair_details
    group by all
)

select
    *,
    columns('^(.*)error_sum$') / pairs as "\1mae",
    by_rules.channel_skill(rules, error_sum, list_value(*columns('_error_sum$')))
        as skill_unclipped,
    by_rules.clipped_skill(rules, skill_unclipped) as skill
from sums;
