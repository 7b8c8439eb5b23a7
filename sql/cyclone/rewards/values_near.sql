-- Those of the worked values that some stated number stands for.
create macro cyclone.values_near(worked_values, stated_numbers) as
[v for v in worked_values if len([n for n in stated_numbers if cyclone.is_near(n, v)]) > 0];
