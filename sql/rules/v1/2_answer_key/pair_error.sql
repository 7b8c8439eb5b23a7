-- The error of one forecast: degrees the shorter way round for direction, otherwise the distance
-- to a range, which for a buoy has no width. A null forecast has a null error, never a zero one.
create macro rules_v1.pair_error(channel, forecast, truth_low, truth_high) as
case
    when channel = 'dir' then 180 - abs(180 - abs(forecast - truth_low))
    -- A short cut for buoys, which give nearly all the pairs.
    when truth_low = truth_high then abs(forecast - truth_low)
    when forecast < truth_low then truth_low - forecast
    when forecast > truth_high then forecast - truth_high
    when forecast is not null then 0
end;
