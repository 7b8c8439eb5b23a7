-- One row: the constants of the forecast desk. Prompts print them from here.
create view cyclone.constants as
select
    6371.0::double as earth_radius_km,
    -- Also the kilometres in a nautical mile.
    1.852::double as kmh_per_kt,
    1.15078::double as mph_per_kt,
    34 as storm_kt,
    64 as hurricane_kt,
    30 as rapid_change_kt,
    36 as warning_h,
    48 as watch_h,
    12 as first_lead_h,
    48 as last_lead_h,
    -- No storm on record has had a sustained wind over 185 kt.
    200 as highest_plausible_kt,
    -- Relative errors: an answer has full credit within the first and none from the second.
    0.02::double as full_credit_error,
    0.10::double as no_credit_error,
    -- Smaller numbers are too easily guessed to be intermediates, or to be held against a reply.
    10 as smallest_intermediate;
