-- One row per check: what the prompt says of it.
create view rules_v3.check_notes as
select * from rules_v3.check_notes

union all

values
('reliable', 'every backtest run gives a valid forecast. If over a tenth fail, the gate closes'),
('clock', 'the face follows the sea, and not the time of day'),
('rating_consistent', 'each rating is near one that your face and period would get in some wind');
