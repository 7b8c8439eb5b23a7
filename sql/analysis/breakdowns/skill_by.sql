-- One row per grade, channel and combination of the scored_pairs columns named in a list, such as
-- ['island', 'lead_day']. Counts and sums add up to the grade's; skill is against the baseline
-- that is best within the row.
create macro main.skill_by(dimensions) as table
with sums as (
    select
        columns(['grade_id', 'program', 'rules', 'data_kind', 'guidance_kind', 'channel']),
        columns(dimensions),
        count(*) as pairs,
        fsum(error) as error_sum,
        fsum(persistence_error) as persistence_error_sum,
        fsum(passthrough_error) as passthrough_error_sum,
        fsum(climatology_error) as climatology_error_sum,
        fsum(recent_error) as recent_error_sum
    from main.scored_pairs
    group by all
)

select
    *,
    error_sum / pairs as mae,
    persistence_error_sum / pairs as persistence_mae,
    passthrough_error_sum / pairs as passthrough_mae,
    climatology_error_sum / pairs as climatology_mae,
    recent_error_sum / pairs as recent_mae,
    rules_v2.skill_score(
        error_sum,
        persistence_error_sum,
        passthrough_error_sum,
        climatology_error_sum,
        recent_error_sum
    ) as skill_unclipped,
    rules_v1.clamp(skill_unclipped) as skill
from sums;
