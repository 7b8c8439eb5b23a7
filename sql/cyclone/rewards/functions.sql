-- One row per response: the five reward functions, each from 0 to 1.
create view cyclone.functions as
with worded as (
    select
        *,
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
        ) as gives_cause
    from cyclone.findings
)

select
    f.grade_id,
    f.response_id,
    f.sample_id,
    f.task_type,
    cyclone.credit_for(f.relative_error, f.tolerance, k.no_credit_error) as answer_accuracy,
    case
        when f.shows_intermediate
            then 0.4 + 0.15 * least(2, f.givens_cited)
                + 0.1 * (f.names_unit::integer + f.names_term::integer + f.gives_cause::integer)
        else 0
    end::double as reasoning_grounding,
    if(f.has_keys, if(f.is_strict, 1, 0.5) * if(f.is_substantive, 1, 0.5), 0)::double
        as format_compliance,
    f.has_unit::double as unit_accuracy,
    f.is_plausible::double as physical_plausibility
from worded as f cross join cyclone.constants as k;
