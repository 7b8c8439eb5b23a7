-- One row per file of each program that an episode submitted. decode(content) gives its text.
create view main.submission_files as
select submission_sha256, path, unhex(string_agg(hex(content), '' order by part)) as content
from main.submission_parts
group by submission_sha256, path;
