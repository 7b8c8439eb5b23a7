-- One row per response: the five reward functions, each from 0 to 1, and their weighted sum.
create view cyclone.rewards as
with judged as (
    select
        *,
        coalesce(isfinite(stated_number), false) or stated_label is not null as is_answered,
        abs(stated_number - true_number) / true_number as relative_error,
        list_unique(regexp_extract_all(reasoning, '[a-z]+')) >= 5 and length(reasoning) >= 30
            as is_substantive,
        regexp_matches(reasoning, '(\d|\b)(kts?|kn|knots?|km|mph|nmi?|nautical|h|hrs?|hours?)\b')
            as names_unit,
        regexp_matches(
            reasoning,
            'wind|storm|hurricane|depression|cyclone|categor|saffir|intensi|weaken|distance|speed'
            || '|haversine|great.circle|bearing|quadrant|radi(us|i)|landfall|arriv|warning|watch'
            || '|advisory|energy|squar|fix|forecast|track|error|\b(ace|eta|cat)\b'
        ) as names_term,
        regexp_matches(
            reasoning,
            '[=≈→<>≤≥]\s*[-+~]?\d|\b(so|because|since|therefore|thus|hence|which|giv(es?|ing))\b'
        ) as gives_cause,
        list_max([
            try_cast(claim as double)
            for claim in regexp_extract_all(reasoning, '(\d+(?:\.\d+)?)[ -]?(?:kt|knot)', 1)
        ]) as highest_claimed_kt
    from cyclone.workings
),

functions as (
    select
        j.grade_id,
        j.response_id,
        j.sample_id,
        j.task_type,
        case
            when not j.is_answered then 0
            when j.true_label is not null then (j.stated_label = j.true_label)::integer
            when j.relative_error <= j.tolerance then 1
            when j.relative_error >= k.no_credit_error then 0
            else
                round((k.no_credit_error - j.relative_error) / (k.no_credit_error - j.tolerance), 9)
        end as answer_accuracy,
        case
            when j.shows_intermediate
                then 0.4 + 0.15 * least(2, j.givens_cited)
                    + 0.1 * (j.names_unit::integer + j.names_term::integer + j.gives_cause::integer)
            else 0
        end::double as reasoning_grounding,
        case
            when j.answer is not null and j.has_keys
                then if(j.is_strict, 1, 0.5) * if(j.is_substantive, 1, 0.5)
            else 0
        end::double as format_compliance,
        (j.is_answered and j.stated_unit = coalesce(j.unit, 'none'))::double as unit_accuracy,
        (
            j.is_answered
            and coalesce(j.stated_number, j.highest_claimed_kt, 0)
            between j.plausible_range[1] and j.plausible_range[2]
        )::double as physical_plausibility
    from judged as j cross join cyclone.constants as k
)

select
    f.*,
    round(
        w.answer_accuracy * f.answer_accuracy
        + w.reasoning_grounding * f.reasoning_grounding
        + w.format_compliance * f.format_compliance
        + w.unit_accuracy * f.unit_accuracy
        + w.physical_plausibility * f.physical_plausibility,
        9
    ) as reward
from functions as f cross join cyclone.weights as w;
