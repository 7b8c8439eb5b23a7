-- The rows of errors_by, with the baselines of rules v2 alone. Skill is against all of a grade's.
create macro main.skill_by(dimensions) as table
select columns(lambda name: main.is_fixed_column(name)) from main.errors_by(dimensions);
