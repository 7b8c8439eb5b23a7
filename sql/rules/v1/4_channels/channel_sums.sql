-- One row per grade and channel that has pairs: errors pooled over the whole backtest.
create view rules_v1.channel_sums as
select
    grade_id,
    channel,
    -- sum passes over nulls, which would pay a program for the hours that it left out.
    if(
        count(error + persistence_error) = count(*) and count(passthrough_error) = if(
            grade_id in (select grade_id from main.grade_runs where guidance_kind = 'none'),
            0,
            count(*)
        ),
        count(*),
        error('a pair lacks the error of the program or of a baseline')
    ) as pairs,
    fsum(error) as error_sum,
    fsum(columns(rules_v1.baseline_columns('_error'))) as "\0_sum"
from rules_v1.pairs
group by grade_id, channel;
