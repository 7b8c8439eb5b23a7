-- One row per response: the five reward functions, each from 0 to 1, and their weighted sum.
create view cyclone.rewards as
select
    f.*,
    round(
        w.answer_accuracy * f.answer_accuracy
        + w.reasoning_grounding * f.reasoning_grounding
        + w.format_compliance * f.format_compliance
        + w.unit_accuracy * f.unit_accuracy
        + w.physical_plausibility * f.physical_plausibility,
        9
    ) as reward
from cyclone.functions as f cross join cyclone.weights as w;
