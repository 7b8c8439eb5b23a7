-- One row per recorded score of a table of forecasts. No program ran, so it has no reward, and
-- nothing shows that its forecasts were made before what they forecast.
create view main.scored_tables as
select
    grade_id,
    graded_at,
    program,
    submission_sha256,
    rules,
    data_kind,
    guidance_kind,
    forecast_skill,
    sum(answered_pairs) / sum(possible_pairs) as answered_share
from main.grade_records
inner join main.grade_coverage using (grade_id)
group by all;
