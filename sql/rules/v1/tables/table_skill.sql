-- One row per table of forecasts that has pairs: its forecast skill. It has no checks, so no gate.
create view rules_v1.table_skill as
select grade_id, rules_v1.gated_mean(skill, effective_weight, channel, true) as forecast_skill
from rules_v1.channels
group by grade_id;
