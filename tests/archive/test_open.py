import shutil
import sqlite3

import duckdb
import pytest

from surfcast import InputError, archive, query
from surfcast.archive import blocks, state
from surfcast.archive.resources import packaged_files


def alter(db, sql):
    with duckdb.connect(db) as connection:
        connection.execute(sql)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def add_migration(monkeypatch, sql):
    files = {**packaged_files("migrations"), "9000_later.sql": sql}
    monkeypatch.setattr(state, "packaged_files", lambda folder: files)


def test_a_new_archive_has_every_migration_the_catalog_and_an_old_storage_format(empty_db):
    ledger = query("select name from surfcast_migrations order by name", db=empty_db).rows
    assert [name for (name,) in ledger] == list(packaged_files("migrations"))
    assert query("select count(*) from spots", db=empty_db).rows == [(66,)]
    tags = "select tags['storage_version'] from duckdb_databases() where database_name = 'archive'"
    assert query(tags, db=empty_db).rows[0][0].startswith("v1.5.0")


def test_reading_an_up_to_date_archive_writes_nothing(empty_db):
    before = empty_db.read_bytes()
    query("from grades", db=empty_db)
    assert empty_db.read_bytes() == before


@pytest.mark.slow
def test_opening_applies_a_migration_once_and_replaces_stale_views_and_catalog(
    empty_db, monkeypatch
):
    add_migration(monkeypatch, "create table later as select 1 as n")
    alter(
        empty_db,
        "create or replace macro rules_v1.horizon_hours() as 7; create view mine as select 1; "
        "delete from spots; "
        "update archive_info set sql_fingerprint = 'older', catalog_fingerprint = 'older'",
    )
    for _ in range(2):
        assert query("from later", db=empty_db).rows == [(1,)]
    # The packaged macro is back, and the analyst's own view is kept.
    assert query("select rules_v1.horizon_hours(), * from mine", db=empty_db).rows == [(120, 1)]
    rows = query("select revision, (select count(*) from spots) from archive_info", db=empty_db)
    assert rows.rows == [(2, 66)]


@pytest.mark.parametrize("fingerprint", ["sql_fingerprint", "catalog_fingerprint"])
def test_either_stale_fingerprint_alone_starts_an_install(empty_db, monkeypatch, fingerprint):
    installs = []
    monkeypatch.setattr(blocks, "install", installs.append)
    alter(empty_db, f"update archive_info set {fingerprint} = 'older'")
    query("select 1", db=empty_db)
    assert len(installs) == 1


def test_a_migration_that_fails_leaves_neither_tables_nor_a_ledger_row(empty_db, monkeypatch):
    add_migration(monkeypatch, "create table half (n integer); select error('broken')")
    with pytest.raises(duckdb.Error, match="broken"):
        query("select 1", db=empty_db)
    monkeypatch.undo()
    assert query("from duckdb_tables() where table_name = 'half'", db=empty_db).rows == []


@pytest.mark.slow
def test_an_analysts_view_in_the_way_of_a_new_one_is_named_and_kept(empty_db):
    alter(
        empty_db,
        "create or replace view leaderboard as select 'mine'; "
        "delete from installed_sql where name = 'main.leaderboard'; "
        "update archive_info set sql_fingerprint = 'older'",
    )
    with pytest.raises(InputError, match=r"needs the name main\.leaderboard"):
        query("select 1", db=empty_db)
    alter(empty_db, "alter view leaderboard rename to mine")
    assert query("from mine", db=empty_db).rows == [("mine",)]


@pytest.mark.parametrize(
    "from_the_future",
    [
        "insert into surfcast_migrations values ('9999_future.sql', '99.0.0', now())",
        "update archive_info set release = '99.0.0', sql_fingerprint = 'newer'",
    ],
)
@pytest.mark.parametrize("block", [archive.reading, archive.writing])
def test_an_archive_from_a_newer_release_is_refused_untouched(empty_db, from_the_future, block):
    alter(empty_db, from_the_future)
    before = empty_db.read_bytes()
    with pytest.raises(InputError, match=r"newer SurfCast \(99.0.0"), block(empty_db):
        pass
    assert empty_db.read_bytes() == before


@pytest.mark.parametrize("kind", ["csv", "empty", "sqlite", "duckdb", "folder"])
def test_another_kind_of_file_is_refused_untouched(tmp_path, kind):
    path = tmp_path / f"other.{kind}"
    if kind == "sqlite":
        sqlite3.connect(path).execute("create table t (n)").connection.close()
    elif kind == "duckdb":
        alter(path, "create table t (n integer)")
    elif kind == "folder":
        path.mkdir()
    else:
        path.write_text("a,b\n1,2\n" if kind == "csv" else "")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not a SurfCast archive"), archive.writing(path):
        pass
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["rules_v1.duckdb", "main.duckdb", "o'ahu [1] ?.db"])
def test_the_files_name_does_not_matter(empty_db, name):
    db = shutil.copy(empty_db, empty_db.with_name(name))
    assert query("select count(*) from rules_v1.input_spots", db=db).rows == [(66,)]


@pytest.mark.slow
def test_a_failed_creation_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError), archive.creating(tmp_path / "new.duckdb"):
        raise ZeroDivisionError
    assert list(tmp_path.iterdir()) == []


def test_real_and_synthetic_data_never_mix(empty_db):
    with archive.writing(empty_db) as connection:
        archive.note_data_change(connection, "synthetic")
        with pytest.raises(InputError, match="never mixes"):
            archive.note_data_change(connection, "real")
