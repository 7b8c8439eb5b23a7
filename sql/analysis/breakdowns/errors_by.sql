-- One row per grade, channel and combination of the pair_details columns named in a list, such as
-- ['island', 'lead_day']. Counts and sums add up to the grade's; skill is against the baseline
-- that is best within the row.
create macro main.errors_by(dimensions) as table
with sums as (
    select
        columns(['grade_id', 'program', 'rules', 'data_kind', 'guidance_kind', 'channel']),
        columns(dimensions),
        count(error) as pairs,
        fsum(columns('^(.+_)?error$')) as "\0_sum"
    from main.pair_details
    group by all
)

select
    *,
    columns('^(.*)error_sum$') / pairs as "\1mae",
    case when pairs > 0 then
        by_rules.channel_skill(rules, error_sum, list_value(*columns('_error_sum$')))
    end as skill_unclipped,
    if(pairs > 0, by_rules.clipped_skill(rules, skill_unclipped), null) as skill
from sums;
