-- One row per grade that has pairs: conformance plus forecast skill, which a closed gate zeroes.
create view rules_v1.reward as
with skills as (
    -- Summed in a fixed order, so that a reward repeats to its last digit.
    select grade_id, round(sum(effective_weight * skill order by channel), 12) as ungated_skill
    from main.grade_channels
    group by grade_id
),

parts as (
    select software.*, if(software.gate_open, skills.ungated_skill, 0) as forecast_skill
    from rules_v1.software
    inner join skills on software.grade_id = skills.grade_id
)

select parts.*, round(software_weight * software + skill_weight * forecast_skill, 12) as reward
from parts
cross join rules_v1.reward_weights;
