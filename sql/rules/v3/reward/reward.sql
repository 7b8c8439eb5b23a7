-- One row per grade that has pairs: conformance plus forecast credit, which a closed gate zeroes.
-- Forecast skill is as before, and is only reported.
create view rules_v3.reward as
with credits as (
    select
        grade_id,
        rules_v3.gated_mean(
            rules_v3.channel_credit(skill_unclipped), effective_weight, channel, gate_open
        ) as forecast_credit
    from rules_v3.software
    inner join rules_v3.channels using (grade_id)
    group by grade_id
)

select
    earlier.* replace (
        round(software_weight * software + skill_weight * forecast_credit, 12) as reward
    ),
    forecast_credit
from rules_v3.reward as earlier
inner join credits using (grade_id)
cross join rules_v3.reward_weights;
