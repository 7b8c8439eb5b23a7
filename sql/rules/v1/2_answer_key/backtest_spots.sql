-- The spots that a backtest asks for, as a list.
create macro rules_v1.backtest_spots() as
(select list(distinct spot) from main.grade_runs where probe is null);
