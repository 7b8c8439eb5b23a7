-- Whether the values that a wave record has are physically possible.
create macro rules_v1.is_possible_sea(hs_m, tp_s, dir_deg) as
(hs_m between 0 and 30 and tp_s between 0 and 40 and dir_deg between 0 and 360) is not false;
