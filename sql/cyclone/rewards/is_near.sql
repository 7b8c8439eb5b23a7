-- Whether a stated number stands for a value: it is within 1%, or is that value to the nearest 1.
create macro cyclone.is_near(stated, worked) as
abs(stated - worked) <= 0.01 * worked or stated = round(worked);
