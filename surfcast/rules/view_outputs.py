"""Every view's rows on the fixture, as text."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

import duckdb

from surfcast.archive import Connection
from surfcast.archive.connect import first_line
from surfcast.archive.records import ANSWER_KEY, STAGES
from surfcast.contract import format_time
from surfcast.rules.fixture import Additions, every_file, live_statements, open_fixture, quoted

_ISSUE = "'2024-04-21 00:00:00+00'"
_SPAN = "timestamptz '2024-04-08 00:00:00+00', timestamptz '2024-04-16 00:00:00+00'"
# The table macros that no view shows in full, with arguments that suit the fixture.
_CALLS = {
    "main.buoys_at": _ISSUE,
    "main.common_pairs": "['keen-v1'], ['rough-v1']",
    "main.errors_by": "['lead_day']",
    "main.guidance_at": _ISSUE,
    "main.model_difference": "'steady', 'flaky'",
    "main.surf_reports_at": _ISSUE,
    "main.tides_at": _ISSUE,
    "main.truth_between": _SPAN,
    "main.verification_by": "'shore'",
    "main.winds_at": _ISSUE,
    "main.skill_difference": "['keen-v1'], ['rough-v1'], 0",
    "main.skill_intervals": "'keen-v1', 0",
    "rules_v1.checked_buoys": _SPAN,
    "rules_v1.checked_winds": _SPAN,
    "rules_v1.gradable_hours": _SPAN,
    "rules_v1.observed_hours": _SPAN,
}
_HEIGHTS_AT_ONE_SPOT = "site = 'reef' and channel = 'surf'"
# These have a row for every hour, thousands in all. A snapshot must be short enough to review.
_SAMPLED = {
    "main.chosen_forecasts": "label <> 'keen'",
    "main.chosen_guidance": "epoch(valid_at) % 86400 = 6 * 3600",
    "main.chosen_observations": _HEIGHTS_AT_ONE_SPOT,
    "main.chosen_persistence": "site <> 'cove'",
    "main.chosen_runs": _HEIGHTS_AT_ONE_SPOT,
    "main.compared_pairs": _HEIGHTS_AT_ONE_SPOT,
    "main.forecast_busts": "rank <= 2",
    "main.forecast_pairs": "site <> 'cove' and lead_day = 1",
    "main.graded_forecasts": "place = 'reef' and valid_from = rules_v1.hours_after(issued_at, 6)",
    "main.matched_forecasts": _HEIGHTS_AT_ONE_SPOT,
    "cyclone.exposures": "tick % 60 = 0",
    # These grow with each version that is released or added.
    "main.rule_channels": "rules = 'v1'",
    "main.rule_checks": "rules = 'v1'",
    "rules.corrected": "lead_h in (1, 120) or hs_m is not null",
    "rules.offered_pairs": "lead_h < 24",
    "rules.passthrough": "lead_h in (1, 120) or hs_m is not null",
    "rules.probe_hours": "lead_h in (1, 120)",
}
# Up to this many views are run sooner by themselves than after working out every view.
_FEW_VIEWS = 12
# These only pass on the rows of a stage, which has its own snapshot.
_SAVED_STAGE = re.compile(rf"rules_\w+\.grade_({'|'.join((*STAGES, ANSWER_KEY))})")


@dataclass(frozen=True)
class Outputs:
    """Each view's rows as sorted CSV, and the errors of those that fail."""

    # Each view comes after those that it reads.
    order: Sequence[str]
    texts: Mapping[str, str]
    errors: Mapping[str, str]
    # The rule views that give just their parent's rows, and so need no snapshot of their own.
    inherited: frozenset[str]


def snapshot_queries(connection: Connection) -> dict[str, str]:
    """A query for each view, and for each table macro that no view shows in full."""
    views = [name for kind, name in live_statements(connection) if kind == "view"]
    queries = {
        view: f"from {quoted(view)} where {_SAMPLED.get(_in_any_version(view), 'true')}"
        for view in views
        if not _SAVED_STAGE.fullmatch(view)
    }
    if "main.run_lists" in queries:
        # Flat, since each DuckDB prints a time within a struct in its own way.
        queries["main.run_lists"] = (
            "select grade_id, runs_id, unnest(runs, recursive := true) from main.run_lists"
        )
    return queries | {name: f"from {name}({arguments})" for name, arguments in _CALLS.items()}


def _in_any_version(view: str) -> str:
    return re.sub(r"^rules_\w+\.", "rules.", view)


def _cell(value: object) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float | Decimal):
        # The first rounding drops the last bits, in which equal sums can differ.
        return f"{round(round(float(value), 10), 6) + 0:.15g}"
    if isinstance(value, datetime) and value.tzinfo:
        return format_time(value)
    if isinstance(value, list):
        return f"[{' '.join(map(_cell, value))}]"
    return str(value)


def _csv_line(cells: Sequence[object]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(_cell, cells))
    return line.getvalue()


def _as_text(connection: Connection, query: str) -> str:
    cursor = connection.execute(query)
    header = _csv_line([column[0] for column in cursor.description])
    return header + "".join(sorted(map(_csv_line, cursor.fetchall())))


def views_into_tables(connection: Connection) -> dict[str, str]:
    """For each view, after those that it reads, SQL that puts a table of its rows in its place.

    Each is then worked out once, and its readers need not plan and run it again.
    """
    views = connection.execute("""
        with views as (
            select schema_name || '.' || view_name as name, view_oid from duckdb_views()
            where database_name = current_database() and not internal
                and view_name not in (select view_name from duckdb_views() where temporary)
        )
        select name from views
        left join (select name, rowid as installed_as_number from installed_sql) using (name)
        order by installed_as_number nulls last, view_oid
    """).fetchall()
    return {
        view: f"create or replace temp table worked_out as from {quoted(view)}; "
        f"drop view {quoted(view)}; create table {quoted(view)} as from worked_out"
        for (view,) in views
    }


def _inherited(texts: Mapping[str, str], parents: Mapping[str, str]) -> frozenset[str]:
    """The rule views that give the same rows as those that they were made from."""
    inherited = set()
    for view, text in texts.items():
        # A version keeps an ancestor's view that it builds on as NAME_of_ANCESTOR.
        if parts := re.fullmatch(r"rules_(\w+)\.(\w+?)(?:_of_(\w+))?", view):
            version, name, ancestor = parts.groups()
            if texts.get(f"rules_{ancestor or parents.get(version)}.{name}") == text:
                inherited.add(view)
    return frozenset(inherited)


def _rule_name(view: str) -> str:
    return re.sub(r"_of_\w+$", "", _in_any_version(view))


def view_outputs(additions: Additions, is_wanted: Callable[[str], bool]) -> Outputs:
    """Run the wanted ones of SurfCast's views and an archive's, on the whole fixture."""
    connection, errors = open_fixture(additions, every_file())
    texts = {}
    with connection:
        queries = snapshot_queries(connection)
        parents = dict(connection.execute("select rules, parent from rule_versions").fetchall())
        # A rule's rows are held against its parent's, so it is run in every version.
        wanted = {_rule_name(view) for view in queries if is_wanted(view)}
        chosen = {view: query for view, query in queries.items() if _rule_name(view) in wanted}
        as_tables = views_into_tables(connection)
        if len(chosen) > _FEW_VIEWS:
            for statements in as_tables.values():
                # A view that fails stays a view, and fails again when its rows are asked for.
                with suppress(duckdb.Error):
                    connection.execute(statements)
        for view, query in chosen.items():
            try:
                texts[view] = _as_text(connection, query)
            except duckdb.Error as error:
                errors[view] = first_line(error)
    return Outputs([*as_tables], texts, errors, _inherited(texts, parents))
