-- A list of baselines' error sums as text, which is equal for grades that faced the same bar.
create macro main.bar_text(baseline_error_sums) as
array_to_string(list_transform(baseline_error_sums, lambda error_sum: round(error_sum, 6)), ' ');
