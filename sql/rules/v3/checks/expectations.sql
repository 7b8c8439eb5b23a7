-- One row per check, in the order that scorecards list them.
create view rules_v3.expectations as
select
    * replace (
        case check_name
            when 'height_monotonic' then 'at least 5% more mean face from the higher swell'
            when 'shadowing' then 'over 1 ft from inside the window, under half that from the south'
            else expected
        end as expected
    )
from rules_v3.expectations

union all

values
(12, 'reliable', false, 'a valid forecast from every backtest run; the gate needs nine in ten'),
(13, 'clock', false, 'faces that differ by at most 0.05 ft or 5% on average'),
(14, 'rating_consistent', false, 'a rating within a step of one that the face and period allow');
