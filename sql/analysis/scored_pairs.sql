-- The rows of pair_details, with the baselines of rules v2 alone.
create view main.scored_pairs as
select columns(lambda name: main.is_fixed_column(name)) from main.pair_details;
