-- One row per grade and conformance check that it failed.
create view main.failed_checks as
select grade_id, grades.program, check_name, rule_checks.is_gate, checks.detail
from main.grade_checks as checks
inner join main.grade_records as grades using (grade_id)
inner join main.rule_checks using (rules, check_name)
where not checks.passed;
