-- The credit for a relative error: 1 up to the first limit, falling evenly to 0 at the second.
create macro cyclone.credit_for(relative_error, full_credit_error, no_credit_error) as
case
    when relative_error <= full_credit_error then 1
    when relative_error < no_credit_error
        then round((no_credit_error - relative_error) / (no_credit_error - full_credit_error), 9)
    else 0
end::double;
