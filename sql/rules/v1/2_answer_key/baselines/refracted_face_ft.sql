-- Face height from shoaled_height_ft, by the refraction fit of Caldwell and Aucan (2007). The
-- paper prints the cubic term as -0.003, which turns negative; -0.0003 gives its stated peak.
create macro rules_v1.refracted_face_ft(shoaled_ft) as
shoaled_ft * if(
    shoaled_ft > 21,
    2.145,
    -0.0003 * pow(shoaled_ft, 3) + 0.0099 * pow(shoaled_ft, 2) - 0.025 * shoaled_ft + 1.0747
);
