-- One row per name and submission that was graded or scored under it. The one graded last keeps
-- the name, and those before it are NAME~1, NAME~2 and so on. A rescore does not change the order.
create view main.program_versions as
with versions as (
    -- A shell adds the slash to a folder's name, or does not.
    select
        rtrim(program, '/') as program,
        submission_sha256,
        coalesce(max(graded_at) filter (where rescored_from is null), min(graded_at)) as graded_at
    from main.grade_records
    group by all
)

select
    *,
    row_number() over (partition by program order by graded_at desc, submission_sha256) - 1
        as versions_back,
    program || if(versions_back = 0, '', '~' || versions_back) as version_name
from versions;
