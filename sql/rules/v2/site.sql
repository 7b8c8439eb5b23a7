-- Where a channel is observed: at the beach, or at the spot's buoy.
create macro rules_v2.site(channel, spot, buoy_id) as
if(channel in ('surf', 'rating'), spot, buoy_id);
