-- One row: the weight of each reward function.
create view cyclone.weights as
select
    0.5::double as answer_accuracy,
    0.2::double as reasoning_grounding,
    0.1::double as format_compliance,
    0.1::double as unit_accuracy,
    0.1::double as physical_plausibility;
