-- The field of a forecast hour that a channel scores.
create macro rules_v1.channel_value(channel, face_ft, hs_m, tp_s, dir_deg, rating) as
case channel
    when 'hs' then hs_m
    when 'tp' then tp_s
    when 'dir' then dir_deg
    when 'surf' then face_ft
    when 'rating' then rating
end;
