-- One row per grade that has pairs: conformance plus forecast skill, which a closed gate zeroes.
create view rules_v1.reward as
with parts as (
    select
        grade_id,
        software,
        gate_open,
        rules_v1.gated_mean(skill, effective_weight, channel, gate_open) as forecast_skill
    from rules_v1.software
    inner join rules_v1.channels using (grade_id)
    group by grade_id, software, gate_open
)

select parts.*, round(software_weight * software + skill_weight * forecast_skill, 12) as reward
from parts
cross join rules_v1.reward_weights;
