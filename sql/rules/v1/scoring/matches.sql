-- One row per backtest run and observation: what the program printed for it, the latest visible
-- value and passthrough's.
create view rules_v1.matches as
with runs as materialized (
    select *
    from rules_v1.run_winds
    inner join rules_v1.persistence using (grade_id, run_id)
    left join main.grade_verdicts using (grade_id, run_id)
),

guidance as materialized (select * from rules_v1.guidance_ahead),

-- Nearly all the rows. They are joined by the hour, and only then split by channel. Left joins
-- keep the hours streaming past the smaller tables, whatever the planner makes of their sizes.
buoy_matches as (
    select
        grade_id,
        run_id,
        channel,
        lead_h,
        rules_v1.channel_value(channel, null, t.hs_m, t.tp_s, t.dir_deg, null) as truth_low,
        truth_low as truth_high,
        r.failed,
        rules_v1.channel_value(channel, null, f.hs_m, f.tp_s, f.dir_deg, null) as printed,
        rules_v1.channel_value(channel, null, r.hs_m, r.tp_s, r.dir_deg, null) as latest,
        rules_v1.channel_value(channel, null, g.hs_m, g.tp_s, g.dir_deg, null) as passthrough
    from rules_v1.run_hours as f
    left join runs as r using (grade_id, run_id)
    left join guidance as g using (issue_time, guidance_kind, guidance_point_id, lead_h)
    left join rules_v1.buoy_truth as t
        on r.buoy_id = t.station_id and rules_v1.hours_after(r.issue_time, lead_h) = t.valid_at
    cross join (values ('hs'), ('tp'), ('dir')) as channels (channel)
    where truth_low is not null
),

report_leads as (
    select *, cast(rules_v1.hours_apart(valid_at, issue_time) as integer) as lead_h
    from runs
    inner join rules_v1.report_truth using (spot)
    where valid_at > issue_time
        and valid_at <= rules_v1.hours_after(issue_time, rules_v1.horizon_hours())
),

report_matches as (
    select
        grade_id,
        run_id,
        channel,
        lead_h,
        r.truth_low,
        r.truth_high,
        r.failed,
        rules_v1.channel_value(channel, f.face_ft, null, null, null, f.rating) as printed,
        rules_v1.channel_value(channel, r.face_ft, null, null, null, r.rating) as latest,
        rules_v1.channel_value(
            channel, g.face_ft, null, null, null, rules_v1.passthrough_rating(g, r, k)
        ) as passthrough
    from report_leads as r
    left join guidance as g using (issue_time, guidance_kind, guidance_point_id, lead_h)
    left join main.grade_forecasts as f using (grade_id, run_id, lead_h)
    cross join rules_v1.rating_constants as k
)

select * from buoy_matches
union all
select * from report_matches;
