"""Merging rows into the data tables, which keep their grain without an index."""

from dataclasses import dataclass
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from surfcast.archive.connect import Connection, literal
from surfcast.archive.journal import Journal, Step
from surfcast.schemas import INPUT_SCHEMAS, key_columns

# These stamp a wave report up to ten minutes away from where the yearly file has it.
_PROVISIONAL_WAVES = "('ndbc-spec', 'ndbc-realtime')"
_RESTAMP_US = 10 * 60 * 1_000_000
_RESTAMPS = f"(values (-{_RESTAMP_US}), ({_RESTAMP_US})) as restamps (shift_us)"


@dataclass(frozen=True)
class Merged:
    """What became of the rows offered to one table."""

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    # The archive keeps a row from a better source, or a later one from the same source.
    outranked: int = 0


def time_column(table: str) -> str:
    return key_columns(table)[-1]


def _instant(microseconds: int) -> str:
    return f"make_timestamptz({microseconds}::bigint)"


def _bounds(table: str, rows: pa.Table, margin_us: int = 0) -> str:
    """A filter that lets DuckDB skip the row groups of other ids and times."""

    def span(column: str) -> str:
        first, last = pc.min_max(rows[column].cast(pa.int64())).as_py().values()
        return f"{column} between {_instant(first - margin_us)} and {_instant(last + margin_us)}"

    ids = ", ".join(map(literal, pc.unique(rows.column(0)).to_pylist()))
    bounds = f"{rows.column_names[0]} in ({ids}) and {span(time_column(table))}"
    if table == "guidance" and not rows["available_at"].null_count:
        return f"{bounds} and {span('available_at')}"
    return bounds


def _same(columns: list[str]) -> str:
    return " and ".join(f"offered.{name} is not distinct from held.{name}" for name in columns)


def _verdict(table: str, source: str, better: list[str], defers_from: datetime | None) -> str:
    """SQL for the field of `Merged` that a row of `offered` counts under, given `held`."""
    columns = INPUT_SCHEMAS[table].names
    is_better = f"held.source in ({', '.join(map(literal, better))})" if better else "false"
    cases = [
        (f"held.{columns[0]} is null", "added"),
        (f"({is_better} or held.source = '{source}') and {_same(columns)}", "unchanged"),
        (is_better, "outranked"),
        (f"held.source is distinct from '{source}'", "replaced"),
    ]
    if source == "omrhfo":
        # A reissue keeps the first product's time, and a correction brings its own.
        same_reading = _same(["low_ft", "high_ft"])
        cases += [
            (f"{same_reading} and offered.available_at > held.available_at", "unchanged"),
            (same_reading, "replaced"),
            ("offered.available_at < held.available_at", "outranked"),
        ]
    if defers_from:
        is_later = f"offered.{time_column(table)} >= {literal(defers_from.isoformat())}"
        cases.append((f"{is_later}::timestamptz", "outranked"))
    whens = " ".join(f"when {condition} then '{verdict}'" for condition, verdict in cases)
    return f"case {whens} else 'replaced' end"


def _settle_restamped_waves(step: Step, source: str, bounds: str) -> None:
    """Let a yearly wave report displace its provisional copies."""
    if source == "ndbc-yearly":
        step.delete(f"""
            {bounds} and source in {_PROVISIONAL_WAVES}
                and (station_id, epoch_us(observed_at)) in (
                    select station_id, epoch_us(observed_at) + shift_us
                    from judged, {_RESTAMPS} where verdict in ('added', 'replaced')
                )
        """)
    elif f"'{source}'" in _PROVISIONAL_WAVES:
        step.connection.execute(f"""
            update judged set verdict = 'outranked'
            where verdict = 'added' and (station_id, epoch_us(observed_at)) in (
                select station_id, epoch_us(observed_at) + shift_us
                from main.buoys, {_RESTAMPS} where {bounds} and source = 'ndbc-yearly'
            )
        """)


def _judge_and_write(step: Step, source: str, bounds: str, verdict: str) -> Merged:
    connection, table = step.connection, step.table
    keys = key_columns(table)
    connection.execute(f"""
        create or replace temp table judged as
        select offered.*, {verdict} as verdict
        from offered left join (from main.{table} where {bounds}) as held on {_same(keys)}
    """)
    if table == "buoys":
        _settle_restamped_waves(step, source, bounds)
    counts = connection.execute("select verdict, count(*) from judged group by all").fetchall()
    merged = Merged(**dict(counts))
    if merged.replaced:
        replacing = f"from judged as offered where verdict = 'replaced' and {_same(keys)}"
        step.delete(f"{bounds} and exists ({replacing})")
    if merged.added or merged.replaced:
        step.insert(f"""
            select * exclude (verdict), '{source}' as source from judged
            where verdict in ('added', 'replaced') order by {", ".join(keys)}
        """)
    connection.execute("drop table judged")
    return merged


def merge_rows(
    connection: Connection,
    table: str,
    rows: pa.Table,
    source: str,
    *,
    defers_from: datetime | None = None,
    step: Step | None = None,
) -> Merged:
    """Merge rows that have the table's schema and no key twice.

    A row replaces one from a lesser source or from its own. From the time `defers_from` on, it
    leaves its own source's rows alone, because they are known to be newer. `step` records it.
    """
    [(ranked,)] = connection.sql("select list(source order by rank) from source_ranks").fetchall()
    if source not in ranked:
        raise ValueError(f"{source!r} has no rank")
    bounds = _bounds(table, rows, margin_us=_RESTAMP_US if table == "buoys" else 0)
    step = step or Step(connection, table, Journal())
    connection.register("offered", rows)
    try:
        if connection.execute(f"select 1 from main.{table} where {bounds} limit 1").fetchall():
            verdict = _verdict(table, source, ranked[ranked.index(source) + 1 :], defers_from)
            return _judge_and_write(step, source, bounds, verdict)
        return Merged(added=step.insert(f"select *, '{source}' as source from offered"))
    finally:
        connection.unregister("offered")
