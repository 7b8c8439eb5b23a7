-- An instant before any observation.
create macro rules_v2.development_start() as cast('1800-01-01 00:00:00+00' as timestamptz);
