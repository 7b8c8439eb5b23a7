-- One row per grade and check. It passes if all its findings do, and its detail tells of the
-- first that failed, or else of the last.
create view rules_v1.checks as
select
    grade_id,
    check_name,
    bool_and(passed is true) as passed,
    arg_min(
        format('Given {}. Got {}. Expected {}.', given, came_back, expected),
        (passed is true, if(passed, -run_id, run_id))
    ) as detail
from rules_v1.findings
inner join rules_v1.expectations using (check_name)
group by grade_id, check_name;
