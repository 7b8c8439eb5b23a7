-- A channel's weight, rescaled by the total of the channels that have pairs.
create macro rules_v1.effective_weight(weight, total_weight) as weight / round(total_weight, 9);
