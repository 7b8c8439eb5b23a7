-- A number limited to 0..1. Unlike least and greatest, it keeps a null.
create macro rules_v1.clamp(number) as
case when number < 0 then 0 when number > 1 then 1 else number end;
