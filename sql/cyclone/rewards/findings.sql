-- One row per response: what was found in it, before any version says what that is worth.
create view cyclone.findings as
with judged as (
    select
        *,
        coalesce(isfinite(stated_number), false) or stated_label is not null as is_answered,
        list_max([
            try_cast(claim as double)
            for claim in regexp_extract_all(reasoning, '(\d+(?:\.\d+)?)[ -]?(?:kt|knot)', 1)
        ]) as highest_claimed_kt
    from cyclone.workings
)

select
    grade_id,
    response_id,
    sample_id,
    task_type,
    reasoning,
    tolerance,
    -- A wrong label is as far out as can be.
    case
        when not is_answered then null
        when true_label is not null then if(stated_label = true_label, 0, 'infinity'::double)
        else abs(stated_number - true_number) / abs(true_number)
    end as relative_error,
    shows_intermediate,
    givens_cited,
    answer is not null and has_keys as has_keys,
    is_strict,
    is_answered and stated_unit = coalesce(unit, 'none') as has_unit,
    is_answered
    and coalesce(stated_number, highest_claimed_kt, 0)
    between plausible_range[1] and plausible_range[2] as is_plausible
from judged;
