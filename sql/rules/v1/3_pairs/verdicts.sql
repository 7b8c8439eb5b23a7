-- One row per run: how its output breaks the contract, if it does. A run gave a forecast if it
-- exited 0 with valid faces, which is enough for the checks other than schema and horizon.
create view rules_v1.verdicts as
with hours as (
    select
        grade_id,
        run_id,
        min(lead_h) filter (where valid_at is null) as untimed_entry,
        min(lead_h) filter (where rating <> floor(rating)) as fractional_entry,
        min(lead_h) filter (
            where valid_at is distinct from rules_v1.hours_after(issue_time, lead_h)
        ) as misplaced_entry
    from main.grade_forecasts
    inner join main.grade_runs using (grade_id, run_id)
    group by grade_id, run_id
),

fields as (
    select grade_id, run_id, min(fault) as fault, bool_or(field = 'face_ft') as has_bad_face
    from rules_v1.field_faults
    group by grade_id, run_id
),

faults as (
    select
        grade_id,
        run_id,
        outcome = 'ok' and coalesce(printed_hours, 0) > 0 and has_bad_face is not true
            as gave_forecast,
        case
            when outcome <> 'ok' then coalesce(outcome_detail, outcome)
            when unreadable is not null then unreadable
            when printed_spot is distinct from spot then '"spot" is not the spot asked for'
            when printed_issue_time is distinct from issue_time
                then '"issue_time" is not the issue time, in ISO 8601 with an offset'
            when coalesce(printed_hours, 0) = 0 then '"hours" is empty'
            when untimed_entry is not null
                then format('entry {} has no ISO 8601 "time" with an offset', untimed_entry)
            when fields.fault is not null then fields.fault
            when fractional_entry is not null
                then format('the rating of entry {} is not a whole number', fractional_entry)
        end as schema_fault,
        case
            when printed_hours <> rules_v1.horizon_hours() then format('{} hours', printed_hours)
            when misplaced_entry is not null
                then format('entry {0} is not for issue time + {0} h', misplaced_entry)
        end as horizon_fault
    from main.grade_runs
    left join hours using (grade_id, run_id)
    left join fields using (grade_id, run_id)
)

select *, schema_fault is not null or horizon_fault is not null as failed
from faults;
