-- The instant at which the development years end and the graded years begin.
create macro rules_v2.development_end() as cast('2024-01-01 00:00:00+00' as timestamptz);
