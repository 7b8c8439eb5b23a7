"""Making the macro that scores a table of forecasts in one statement, for the `duckdb` shell.

A grade puts temporary tables in front of grade_runs and grade_forecasts. One statement cannot, and
a view does not see its caller's steps. So each rule that reads them is copied in as a step.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from surfcast.archive.installer.definitions import Definition, in_order, parse_folder, reached
from surfcast.archive.installer.versions import Version
from surfcast.archive.records import STAGES
from surfcast.contract import FORECAST_FIELDS

_BODY = re.compile(
    r"(?is)^(?:\s*--[^\n]*)*\s*create\s[\w\s]*?\w+\.\w+(?:\(\))?\s+as\b(.*?)(;[^;]*)?$"
)
_NUMBERS = ("lead_h", *FORECAST_FIELDS)
_OPENING = """\
-- One row per channel: the score of a table of forecasts, given by its name or its file's. It has
-- spot, issue_time, valid_at or lead_h, and any of the values. Nothing is recorded.
create macro {schema}.score_table(table_name) as table
with given as (
    from query_table(table_name)
    union all by name (select {nulls} limit 0)
),

offered_hours as (
    select
        cast(columns('^(spot|guidance_kind)$') as varchar) as "\\0",
        if(
            typeof(columns('^(issue_time|valid_at)$')) in ('TIMESTAMP', 'DATE'),
            error('Times need a zone: write them like 2024-01-15T18:00:00Z.'),
            cast(columns('^(issue_time|valid_at)$') as timestamptz)
        ) as "\\0",
        nullif(cast(columns('^({numbers})$') as double), 'nan') as "\\0"
    from given
),
"""
_CLOSING = """
select
    channel, possible_pairs, answered_pairs, channels.pairs,
    columns('^(.*)error_sum$') / channels.pairs as "\\1mae",
    skill, skill_unclipped, effective_weight, forecast_skill,
    (select min(guidance_kind) from grade_runs) as guidance_kind,
    (select coalesce(data_kind, 'real') from main.archive_info) as data_kind
from (
    select grade_id, channel, coalesce(cast(sum(columns('pairs$')) as bigint), 0) as "\\0"
    from (from table_coverage union all by name from omitted_pairs)
    group by grade_id, channel
)
left join channels using (grade_id, channel)
left join table_skill using (grade_id)
inner join (select channel, position from {schema}.channel_weights) using (channel)
order by position;
"""
# What stands for each table that a grade would shadow, and what that reads.
_STAND_INS = {
    "grade_runs": (
        "from table_runs where (select coalesce(error(min(fault)), true) from table_faults)",
        ("main.table_runs", "main.table_faults"),
    ),
    "grade_forecasts": ("from table_forecasts", ("main.table_forecasts",)),
    "table_truth": ("from truth", ("{schema}.truth",)),
    "grade_verdicts": ("from main.grade_verdicts limit 0", ()),
    "grade_pairs": ("from offered_pairs where error is not null", ("{schema}.offered_pairs",)),
    "grade_channels": ("from channels", ("{schema}.channels",)),
}
# These two are given other pairs than the scored ones.
_OWN_PAIRS = {"offered_pairs": "pairs", "table_coverage": "offered_pairs"}


def _graph(version: Version) -> dict[str, Definition]:
    """The rules and the views of a table, with the stand-ins in place of the stored tables."""
    schema = version.schema
    graph = parse_folder("analysis/tables/") | version.definitions
    for table, (query, reads) in _STAND_INS.items():
        name = f"{schema if table.removeprefix('grade_') in STAGES else 'main'}.{table}"
        read = frozenset(each.format(schema=schema) for each in reads)
        graph[name] = Definition(name, "view", "", f"create view {name} as {query}", read, "")
    for reader, pairs in _OWN_PAIRS.items():
        view = graph[f"{schema}.{reader}"]
        reads_now = view.reads - {f"{schema}.grade_pairs"} | {f"{schema}.{pairs}"}
        graph[view.name] = replace(view, reads=reads_now)
    return graph


def _step(definition: Definition, steps: Mapping[str, Definition]) -> str | None:
    """A definition as one step of a with clause, or None if it takes arguments and cannot be."""
    found = _BODY.match(definition.text)
    if not found or definition.kind == "macro table":
        return None

    def as_a_step(mention: re.Match[str]) -> str:
        step = steps.get(mention[1].lower())
        if not step:
            return mention[0]
        return f"(from {step.short_name})" if step.kind == "macro" else step.short_name

    body = re.sub(r"\b(\w+\.\w+)(?:\(\))?", as_a_step, found[1]) + "\n"
    if pairs := _OWN_PAIRS.get(definition.short_name):
        body = f"with grade_pairs as not materialized (from {pairs}) from ({body})"
    if definition.kind == "macro":
        body = f"select {body}"
    return f"{definition.short_name} as ({body})"


def _steps_to_copy(version: Version) -> dict[str, Definition]:
    """The definitions that a score needs and that depend on the table given, in order."""
    schema, graph = version.schema, _graph(version)
    wanted: set[str] = set()
    for result in (f"{schema}.table_skill", f"{schema}.table_coverage", "main.omitted_pairs"):
        wanted |= reached(result, graph)
    needed = in_order({name: graph[name] for name in sorted(wanted & graph.keys())})
    from_the_table = {"main.offered_hours", f"{schema}.grade_verdicts"}
    return {name: needed[name] for name in needed if reached(name, graph) & from_the_table}


def table_macro(version: Version) -> Definition:
    """The macro score_table of one version of the rules."""
    schema, steps = version.schema, _steps_to_copy(version)
    # The opening has the step that stands for offered_hours.
    texts = {name: _step(steps[name], steps) for name in steps if name != "main.offered_hours"}
    nulls = ", ".join(f"null as {column}" for column in ("valid_at", "guidance_kind", *_NUMBERS))
    opening = _OPENING.format(schema=schema, numbers="|".join(_NUMBERS), nulls=nulls)
    if unfit := [name for name, text in texts.items() if text is None]:
        why = f"{unfit[0]} takes arguments and reads the runs. Use `surfcast score`."
        text = f"{opening.partition('with given')[0]}select error('{why}');"
    else:
        text = opening + ",\n".join(filter(None, texts.values())) + _CLOSING.format(schema=schema)
    return Definition(f"{schema}.score_table", "macro table", "", text, frozenset(), "")
