-- One row per baseline: the formula that the prompt gives for it.
create view rules_v2.baseline_notes as
select * from rules_v2.baseline_notes

union all

values
('climatology', 'The month is in UTC, and directions take their circular mean.'),
(
    'recent',
    'That is `middle + (latest - middle) * max(0, 1 - lead_h / 24)`. Directions turn the shorter '
    || 'way, and a rating is rounded half up.'
);
