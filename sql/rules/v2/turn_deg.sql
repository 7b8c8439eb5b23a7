-- The signed angle from one direction to another, the short way round: from -180 up to 180.
create macro rules_v2.turn_deg(to_deg, from_deg) as (to_deg - from_deg + 540) % 360 - 180;
