-- The rows of guidance.parquet for an issue time and a kind: 'forecast' or 'hindsight'.
create macro main.guidance_of_kind_at(t, kind) as table
select * exclude (issue_time, guidance_kind, lead_h)
from rules_v1.visible_guidance([{ 'issue_time': cast(t as timestamptz), 'guidance_kind': kind }])
order by point_id, valid_at;
