-- An aggregate over tasks: half the 95% interval of the mean of their estimates. Tasks are the
-- sample, since rollouts of one are alike. A few estimates can agree by luck, so their variance is
-- held to at least their `noise`. One task has only that, with its own degrees of freedom.
create macro main.task_margin(estimate, noise, freedom) as
sqrt(greatest(var_samp(estimate), avg(noise)) / count(estimate))
* main.student_t_95(if(count(estimate) = 1, max(freedom), count(estimate) - 1));
