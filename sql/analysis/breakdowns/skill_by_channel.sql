-- The rows of errors_by_channel, with the baselines of rules v2 alone.
create view main.skill_by_channel as
select columns(lambda name: main.is_fixed_column(name)) from main.errors_by_channel;
