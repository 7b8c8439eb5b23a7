-- A corrected value, which the latest observation gives way to as it does in recent. It is held
-- to the highest valid value, as a program's would have to be, and stays null with no guidance.
create macro rules_v3.blended(channel, latest, corrected, lead_h, highest) as
if(
    corrected is null,
    null,
    least(rules_v3.recent(channel, coalesce(latest, corrected), corrected, lead_h), highest)
);
