-- One row per grade: the share of all the checks that passed, and whether every gate did.
create view rules_v1.software as
select
    grade_id,
    count(*) filter (where passed) / (select count(*) from rules_v1.expectations) as software,
    count(*) filter (where passed and is_gate)
    = (select count(*) from rules_v1.expectations where is_gate) as gate_open
from rules_v1.checks
inner join rules_v1.expectations using (check_name)
group by grade_id;
