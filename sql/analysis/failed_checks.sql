-- One row per grade and conformance check that it failed.
create view main.failed_checks as
select grade_id, grades.program, check_name, expectations.is_gate, checks.detail
from main.grade_checks as checks
inner join main.grade_records as grades using (grade_id)
inner join rules_v1.expectations using (check_name)
where not checks.passed;
