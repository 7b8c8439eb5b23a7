-- One row per check and run that it looks at. To add a check, add its rows to these.
create view rules_v1.findings as
select * from rules_v1.call_findings
union all by name
select * from rules_v1.physics_findings
union all by name
select * from rules_v1.hawaiian_findings
union all by name
select * from rules_v1.determinism_findings;
