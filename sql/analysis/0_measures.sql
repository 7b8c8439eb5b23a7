-- Measures: what the analysis of grades and the verification of lodged forecasts both work out.
--
-- Errors, baselines and skill are not here, because both take those from the rules. None of these
-- counts in a reward.
--
-- In: rules_v1.valid_ranges.
--
-- Out: macros for a forecast's times, its faults, its residual and its calls of a threshold.

-- The whole hour that a forecast counts as issued at. It is never earlier than the issue, so that
-- no baseline sees less than the forecaster did.
create macro main.issue_hour(issued_at) as
rules_v1.nearest_hour(make_timestamptz(epoch_us(issued_at) + 1800000000));

-- The day of lead that an hour of lead falls in. Day 1 has the hours 1 to 24.
create macro main.day_of_lead(lead_h) as (lead_h + 23) // 24;

-- The highest value that a forecast may give for each field, as a struct.
create macro main.highest_values() as (
    select struct_pack(
        face_ft := max(highest) filter (where field = 'face_ft'),
        hs_m := max(highest) filter (where field = 'hs_m'),
        tp_s := max(highest) filter (where field = 'tp_s'),
        dir_deg := max(highest) filter (where field = 'dir_deg'),
        rating := max(highest) filter (where field = 'rating')
    )
    from rules_v1.valid_ranges
);

-- Whether a number is outside the range of its channel. `top` is the result of highest_values.
create macro main.is_impossible(channel, amount, top) as
amount not between 0
and rules_v1.channel_value(channel, top.face_ft, top.hs_m, top.tp_s, top.dir_deg, top.rating);

-- Why the values that a table gives for one place and time are refused, or null if they are not.
create macro main.value_fault(rows_disagree, has_impossible_value, rating) as
case
    when rows_disagree then 'repeated rows for that hour disagree. Keep one of them'
    when has_impossible_value
        then 'a value is negative or impossibly large, so it is outside rules_v1.valid_ranges. '
            || 'Correct it, or leave it empty'
    when rating <> floor(rating) then 'the rating is not a whole number. Round it'
end;

-- A forecast minus what was observed. For a direction, it is the shorter way round.
create macro main.residual_of(channel, forecast, observed) as
if(channel = 'dir', rules_v2.turn_deg(forecast, observed), forecast - observed);

-- The share of what reached a threshold that was forecast to.
create macro main.probability_of_detection(hits, misses) as hits / nullif(hits + misses, 0);

-- The share of what was forecast to reach a threshold that did not.
create macro main.false_alarm_ratio(hits, false_alarms) as
false_alarms / nullif(hits + false_alarms, 0);

-- The share of hits among all the times that a threshold was reached or was forecast to be.
create macro main.critical_success_index(hits, misses, false_alarms) as
hits / nullif(hits + misses + false_alarms, 0);
