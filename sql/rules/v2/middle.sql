-- An aggregate: the middle of a channel's values. That is the median, or for direction the
-- circular mean.
create macro rules_v2.middle(channel, observed) as
if(
    channel = 'dir',
    (degrees(atan2(fsum(sin(radians(observed))), fsum(cos(radians(observed))))) + 360) % 360,
    median(observed)
);
