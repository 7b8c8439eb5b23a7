-- The watch or warning for a wind that is so many hours off. k is the row of cyclone.constants.
create macro cyclone.product_for(wind_kt, hours_off, k) as
case
    when wind_kt < k['storm_kt'] or hours_off > k['watch_h'] then 'No Advisory'
    else
        if(wind_kt >= k['hurricane_kt'], 'Hurricane', 'Tropical Storm')
        || if(hours_off <= k['warning_h'], ' Warning', ' Watch')
end;
