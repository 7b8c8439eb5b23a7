-- Student's t for a 95% interval: from the table, then by Abramowitz and Stegun 26.7.5.
create macro main.student_t_95(freedom) as
case
    when freedom between 1 and 3 then [12.7062e0, 4.3027e0, 3.1824e0][freedom]
    when freedom > 3 then 1.959964 * (
        1 + 1.2104 / freedom + 1.4401 / pow(freedom, 2) + 1.3040 / pow(freedom, 3)
        + 0.8110 / pow(freedom, 4)
    )
end;
