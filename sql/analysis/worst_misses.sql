-- One row per grade, channel and run that missed: its largest error, ranked within the channel.
-- One a run, since a missed swell would otherwise fill the list with neighbouring hours.
create view main.worst_misses as
with worst as (
    select *
    from main.scored_pairs
    where forecast is not null and error > 0
    qualify row_number() over (
        partition by grade_id, channel, run_id order by error desc, lead_h, truth_low, truth_high
    ) = 1
)

select
    grade_id,
    program,
    rules,
    data_kind,
    guidance_kind,
    channel,
    row_number() over (partition by grade_id, channel order by error desc, run_id) as rank,
    spot,
    issue_time,
    lead_h,
    valid_at,
    truth_low,
    truth_high,
    forecast,
    persistence,
    passthrough,
    error
from worst

union all by name

select * from main.missing_pairs;
