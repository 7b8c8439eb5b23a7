-- One row per lean grade: what a view that needs pairs gives in place of that grade's rows.
create view main.missing_pairs as
select grade_id, program, rules, data_kind, guidance_kind, '(pairs not kept)' as channel
from main.lean_grades
inner join main.grade_records using (grade_id);
