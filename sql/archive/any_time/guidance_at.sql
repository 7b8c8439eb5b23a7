-- The rows of guidance.parquet for an issue time: model runs if they cover the horizon at any
-- point, else hindsight if that does.
create macro main.guidance_at(t) as table
select *
from main.guidance_of_kind_at(
    t,
    (
        select coalesce(min(guidance_kind), 'forecast')
        from rules_v1.gradable_hours(cast(t as timestamptz), cast(t as timestamptz))
    )
);
