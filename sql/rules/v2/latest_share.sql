-- How much of the latest observation is left in the recent baseline at a lead.
create macro rules_v2.latest_share(lead_h) as greatest(0, 1 - lead_h / 24);
