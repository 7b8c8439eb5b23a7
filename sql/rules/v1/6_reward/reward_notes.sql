-- One row: what the prompt says of the reward.
create view rules_v1.reward_notes as
select
    'forecast_skill' as paid_for,
    'made-up inputs at any of the breaks' as checked_on,
    '`forecast_skill` is the weighted mean of each channel''s skill, counted as 0 where it is '
    || 'negative. So a channel earns nothing until you beat every baseline.' as note;
