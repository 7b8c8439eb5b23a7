-- An aggregate over channels: the weighted mean of a figure, or 0 if the gate is closed. It is
-- summed in a fixed order, so that a reward repeats to its last digit.
create macro rules_v1.gated_mean(figure, effective_weight, channel, gate_open) as
if(bool_and(gate_open), round(sum(effective_weight * figure order by channel), 12), 0);
