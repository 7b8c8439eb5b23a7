-- One row per grade and channel that has pairs: its skill against the best baseline. This only
-- puts the columns in the order in which they were released.
create view rules_v2.channels as
select
    columns('^(grade_id|channel|pairs|(persistence_|passthrough_)?error_sum|(effective_)?weight)$'),
    * exclude (
        grade_id, channel, pairs, error_sum, persistence_error_sum, passthrough_error_sum,
        weight, effective_weight
    )
from rules_v2.channels;
