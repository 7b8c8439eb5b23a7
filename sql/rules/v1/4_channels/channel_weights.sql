-- One row per channel of forecast skill, in the order that scorecards list them.
create view rules_v1.channel_weights as
select channel, cast(weight as double) as weight, unit, position
from (
    values
    ('surf', 0.45, 'ft', 1),
    ('hs', 0.20, 'm', 2),
    ('tp', 0.10, 's', 3),
    ('dir', 0.10, 'deg', 4),
    ('rating', 0.15, 'steps', 5)
) as weights (channel, weight, unit, position);
