-- The earliest instant that any issue time in a list sees. A subquery, or every row that is
-- compared with it would carry the whole list.
create macro rules_v1.first_visible(issue_times) as (
    select rules_v1.hours_after(
        cast(list_min(issue_times) as timestamptz), -rules_v1.history_hours()
    )
);
