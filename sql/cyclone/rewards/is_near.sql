-- Whether a stated number is an intermediate: within 1% of it, or it rounded to a whole number.
create macro cyclone.is_near(stated, intermediate) as
abs(stated - intermediate) <= 0.01 * intermediate or stated = round(intermediate);
