"""Whatever was ingested, in whatever order and with whatever options, undo reverses it exactly."""

from functools import cache

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from surfcast import archive
from surfcast.archive.journal import IngestJournal, undo_ingest
from surfcast.contract import DATA_TABLES
from surfcast.data import loading
from surfcast.datagen.sources.options import checked_options
from tests.data.ingest.files import product, realtime, yearly

# Few, so that files collide. Ten minutes apart, so that yearly rows displace their neighbours.
MINUTES = st.lists(st.sampled_from(["00", "10", "20"]), min_size=1, unique=True)


def table(header, row):
    def text(minutes, value):
        rows = (row.format(at=f"2024-01-15 19:{minute}", value=value) for minute in minutes)
        return "\n".join([header, *rows, ""])

    return text


KINDS = [
    lambda minutes, value: yearly(*((f"2024 01 15 19 {minute}", value) for minute in minutes)),
    lambda minutes, value: realtime(
        *((f"2024 01 15 19 {minute}", value, "MM") for minute in minutes)
    ),
    lambda minutes, value: product(
        *(("EHUKAI", f"9{minute} AM", str(value)) for minute in minutes)
    ),
    table("time,hs_m,speed_ms", "{at},{value},{value}"),
    table("time,tp_s", "{at},1{value}"),
    table("time,hs_m,tp_s,hs_qc", "{at},{value},9,4"),
    table("spot,time,face", "ehukai,{at},{value}"),
    table("point,valid_at,hs_m", "oahu-north,{at},{value}"),
    table("point,available_at,valid_at,hs_m", "oahu-north,2024-01-14 00:00,{at},{value}"),
    table("station,valid_at,height_m", "1612340,{at},{value}"),
]
TEXTS = st.builds(
    lambda kind, *given: kind(*given), st.sampled_from(KINDS), MINUTES, st.integers(1, 3)
)


@st.composite
def histories(draw):
    """Ingests of a few files, which are often read again with another time zone."""
    files = st.sampled_from(list(enumerate(draw(st.lists(TEXTS, min_size=2, max_size=4)))))
    zones = st.sampled_from(["UTC", "+00:10", "HST"])
    return draw(
        st.lists(st.tuples(st.lists(files, min_size=1, max_size=3), zones), min_size=2, max_size=5)
    )


@pytest.fixture
def connection(empty_db):
    with archive.writing(empty_db) as connection:
        yield connection


@cache
def parsed(number, text, zone):
    return loading.parse_bytes(text.encode(), f"{number}/51201", checked_options(timezone=zone))


def every_row(connection):
    tables = (*DATA_TABLES, "source_files", "ingest_steps")
    return {table: connection.execute(f"from {table} order by all").fetchall() for table in tables}


@pytest.mark.slow
@settings(
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(history=histories())
def test_ingest_and_then_undo_leaves_every_data_table_as_it_was(connection, history):
    # Each example starts from the empty archive.
    connection.execute("rollback; begin")
    earlier = []
    for texts, zone in history:
        files = [parsed(number, text, zone) for number, text in texts]
        earlier.append((every_row(connection), journal := IngestJournal()))
        loading._load_batch(connection, files, False, journal)
    assert every_row(connection) != earlier[0][0]
    for rows, journal in reversed(earlier):
        undo_ingest(connection, journal.number)
        assert every_row(connection) == rows
