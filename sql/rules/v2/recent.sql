-- The latest observation giving way, in a straight line over 24 h, to the middle of the 14 days.
-- Direction turns the short way round, and a rating is rounded half up.
create macro rules_v2.recent(channel, latest, middle, lead_h) as
case channel
    when 'dir' then round(
        (middle + rules_v2.turn_deg(latest, middle) * rules_v2.latest_share(lead_h) + 360) % 360, 9
    )
    when 'rating' then round(round(middle + (latest - middle) * rules_v2.latest_share(lead_h), 9))
    else round(middle + (latest - middle) * rules_v2.latest_share(lead_h), 9)
end;
