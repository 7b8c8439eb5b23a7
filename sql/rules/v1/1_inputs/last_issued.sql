-- The latest issue time in a list. A subquery, as first_visible is.
create macro rules_v1.last_issued(issue_times) as (select list_max(issue_times));
