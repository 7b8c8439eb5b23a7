-- One row per recorded grade. grade_records has its forecast_credit too, and the scored tables.
create view main.grades as
with flags as (
    select grade_id, bool_or(rules_v2.is_implausible(skill, pairs)) as is_implausible
    from main.grade_channels
    group by grade_id
)

select grade_records.* exclude (forecast_credit), flags.is_implausible
from main.grade_records
left join flags using (grade_id)
where reward is not null;
