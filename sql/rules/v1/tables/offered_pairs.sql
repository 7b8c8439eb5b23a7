-- The rows of pairs for a table of forecasts. One with no error is not scored: the table left it
-- out, or there is no baseline for it. With no guidance, a baseline that has nothing to go on takes
-- persistence's value.
create view rules_v1.offered_pairs as
with marked as (
    select
        *,
        grade_id in (select grade_id from main.grade_runs where guidance_kind = 'none') as bare
    from rules_v1.pairs
)

select
    columns(
        lambda name: not list_contains(
            list_concat(
                rules_v1.unguided_columns(''),
                rules_v1.unguided_columns('_error'),
                ['error', 'bare']
            ),
            name
        )
    ),
    if(if(bare, persistence, passthrough) is null, null, error) as error,
    coalesce(columns(rules_v1.unguided_columns('')), persistence) as "\0",
    coalesce(columns(rules_v1.unguided_columns('_error')), persistence_error) as "\0"
from marked;
