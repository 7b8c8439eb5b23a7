-- One row: what the prompt says of the reward.
create view rules_v3.reward_notes as
select
    'forecast_credit' as paid_for,
    'the backtest''s own runs and on altered copies of them' as checked_on,
    '`forecast_credit` is the weighted mean of each channel''s credit: 0.1 + 0.9 x skill from 0 '
    || 'up, and 0.1 / (1 - skill) below. So a smaller error always earns more.' as note;
