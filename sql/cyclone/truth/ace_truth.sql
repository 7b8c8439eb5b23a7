-- The columns of an ACE task's truth, from the winds that count among so many fixes. ACE is 1e-4
-- times the sum of their squares.
create macro cyclone.ace_truth(counted_kt, givens, fix_count) as
[
    {
        'true_number': list_sum(squares_kt2) / 1e4,
        'unit': '10^4 kt^2',
        'givens': givens,
        'intermediates': list_prepend(list_sum(squares_kt2), squares_kt2),
        -- From the weakest fix that counts, alone, to every fix at the peak.
        'plausible_range': [list_min(squares_kt2) / 1e4, fix_count * list_max(squares_kt2) / 1e4]
    }
    for squares_kt2 in [[v * v for v in counted_kt]]
][1];
