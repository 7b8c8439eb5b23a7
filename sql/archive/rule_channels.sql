-- One row per version of the rules and channel.
create view main.rule_channels as
select rules, unnest(channels, recursive := true) from main.rule_versions;
