-- One row per recorded grade.
create view main.grades as
select * from main.grade_records;
