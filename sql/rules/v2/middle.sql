-- An aggregate: the middle of a channel's values. That is the median, or for direction the
-- circular mean. The inner tests only spare each channel the other's work.
create macro rules_v2.middle(channel, observed) as
if(
    channel = 'dir',
    (
        degrees(
            atan2(
                fsum(if(channel = 'dir', sin(radians(observed)), null)),
                fsum(if(channel = 'dir', cos(radians(observed)), null))
            )
        ) + 360
    ) % 360,
    median(if(channel = 'dir', null, observed))
);
