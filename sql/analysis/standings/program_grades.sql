-- The rows of latest_grades that were not an episode's, ranked among themselves. A model is judged
-- by all its episodes, and not by those that happened to give a program.
create view main.program_grades as
with submitted as (
    select distinct grades.program, grades.submission_sha256
    from main.episode_records
    inner join main.grade_records as grades using (grade_id)
)

select * replace (rank() over (partition by task, backtest_id order by reward desc) as rank)
from main.latest_grades
anti join submitted using (program, submission_sha256);
