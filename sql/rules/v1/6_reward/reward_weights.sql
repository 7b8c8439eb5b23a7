-- One row: the shares of the reward.
create view rules_v1.reward_weights as
select cast(0.35 as double) as software_weight, cast(0.65 as double) as skill_weight;
