-- One row per probe and check of how a program behaves when called: cli, schema, horizon,
-- offline and unknown_spot. Each takes the ordinary runs as a control, so silence passes none.
create view rules_v1.call_findings as
with probes as materialized (select * from rules_v1.probes)

select
    'cli' as check_name,
    grade_id,
    run_id,
    given,
    if(probe = 'bad_call', refused, gave_forecast) as passed,
    came_back
from probes
where probe in ('ordinary', 'reordered', 'bad_call')

union all

select 'schema', grade_id, run_id, given, schema_fault is null, coalesce(schema_fault, came_back)
from probes
where probe in ('ordinary', 'no_observations') or (is_other_sea and outcome = 'ok')

union all

select
    'horizon',
    grade_id,
    run_id,
    given,
    gave_forecast and horizon_fault is null,
    if(gave_forecast, coalesce(horizon_fault, 'every hour, in order'), came_back)
from probes
where probe = 'ordinary' or (is_other_sea and gave_forecast)

union all

select
    'offline',
    grade_id,
    run_id,
    given,
    gave_forecast and not tried_socket,
    if(tried_socket, 'an attempt to open a socket', came_back)
from probes
where probe = 'ordinary' or tried_socket

union all

select
    'unknown_spot',
    grade_id,
    run_id,
    given,
    if(probe = 'unknown_spot', refused, gave_forecast),
    came_back
from probes
where probe in ('ordinary', 'unknown_spot');
