-- One row per version of the rules and check.
create view main.rule_checks as
select rules, unnest(checks, recursive := true) from main.rule_versions;
