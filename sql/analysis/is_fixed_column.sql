-- Whether a column belongs in the views whose columns never change: any but those of a baseline
-- that came after rules v2.
create macro main.is_fixed_column(name) as
not list_contains(by_rules.later_baselines(), regexp_replace(name, '_(error|error_sum|mae)$', ''));
