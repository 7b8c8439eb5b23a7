-- The rows of truth that come from lifeguards.
create view rules_v1.report_truth as
select * from rules_v1.truth where channel in ('surf', 'rating');
