-- Breaker height from shoaling alone, for a deep-water height and period.
-- Caldwell and Aucan (2007), doi 10.2112/04-0397R.1.
create macro rules_v1.shoaled_height_ft(hs_m, tp_s) as
pow(hs_m / 0.3048, 0.8) * pow(sqrt(32.174) * tp_s / (4 * pi()), 0.4);
