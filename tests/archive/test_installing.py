"""The SQL is installed no more often, and under no longer a lock, than it has to be."""

import logging
import shutil

import duckdb
import pytest

import surfcast
from surfcast import archive
from surfcast.archive import blocks
from surfcast.archive.installer import compiled, ledger
from surfcast.archive.installer.create import create_packaged_sql, install_own_rules
from surfcast.archive.installer.in_memory import empty_archive
from surfcast.archive.installer.own_rules import keep_files
from surfcast.archive.rules import live_digests
from tests.archive.holding import watch_write_locks

WEIGHTS = {
    "reward_weights.sql": "create view rules_mine.reward_weights as "
    "select 0.5::double as software_weight, 0.5::double as skill_weight"
}
BASELINE = {
    "baseline_values.sql": "create view rules_mine.baseline_values as "
    "select *, persistence as again from rules_mine.baseline_values",
    "baselines.sql": "create macro rules_mine.baselines() as "
    "map_concat(rules_mine.baselines(), map {'again': 'is persistence'})",
}
# A view lists the columns that it had when it was made, and at first v3's baseline had none.
_LISTED_WHEN_MADE = "schema_name in ('rules_v1', 'rules_v2') and column_name ^@ 'corrected'"


def installed_in(connection):
    """Every view, macro, column and comment, and what the archive says of them."""
    here = "where database_name = current_database()"
    queries = [
        f"select schema_name, view_name, comment from duckdb_views() {here}",
        f"select schema_name, table_name, comment from duckdb_tables() {here}",
        f"select schema_name, table_name, column_name, data_type, comment "
        f"from duckdb_columns() {here} and not ({_LISTED_WHEN_MADE})",
        f"select schema_name, function_name, comment from duckdb_functions() {here}",
        f"select schema_name from duckdb_schemas() {here} and schema_name <> 'rules_mine'",
        "from installed_sql",
        "from rule_versions",
    ]
    rows = [connection.execute(f"{query} order by all").fetchall() for query in queries]
    return [*rows, live_digests(connection)]


def installed(db):
    with archive.reading(db) as connection:
        return installed_in(connection)


def folder_of(tmp_path, files):
    folder = tmp_path / "mine"
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def identity(db):
    return surfcast.query("select archive_id, world_key from archive_info", db=db).rows[0]


def test_archives_share_no_id_or_key(tmp_path):
    first, second = (surfcast.init(tmp_path / f"{name}.duckdb") for name in ("first", "second"))
    assert len({*identity(first), *identity(second)} - {None}) == 4


@pytest.mark.slow
def test_the_shipped_sql_is_what_the_files_give(empty_db):
    assert compiled.unpack(compiled.PACKAGED), "Remake it with `make generated`."
    with empty_archive() as connection:
        create_packaged_sql(connection)
        assert installed(empty_db) == installed_in(connection)


@pytest.fixture
def compilations(tmp_path, monkeypatch):
    """Counts them, with nothing shipped or cached."""
    made = []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(compiled, "PACKAGED", tmp_path / "shipped.zip")
    monkeypatch.setattr(compiled, "compile_sql", lambda: made.append(1) or b"compiled here")
    return made


def in_a_new_process():
    return compiled.compiled_sql.__wrapped__()


def test_compiled_sql_is_used_only_while_it_is_whole_and_current(
    compilations, tmp_path, monkeypatch
):
    compiled.pack(b"shipped", compiled.PACKAGED)
    assert (in_a_new_process(), len(compilations)) == (b"shipped", 0)
    monkeypatch.setattr(compiled, "fingerprint", lambda _folder: "newer")
    for _ in range(2):
        assert (in_a_new_process(), len(compilations)) == (b"compiled here", 1)
    [kept] = (tmp_path / "cache" / "surfcast").iterdir()
    kept.write_bytes(kept.read_bytes()[:-30])
    assert (in_a_new_process(), len(compilations)) == (b"compiled here", 2)


def test_a_cache_folder_that_cannot_be_made_is_no_error(compilations, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert in_a_new_process() == b"compiled here"


@pytest.mark.slow
def test_adding_rules_tries_them_outside_the_lock_and_leaves_the_others(
    empty_db, tmp_path, monkeypatch
):
    locks = watch_write_locks(monkeypatch, empty_db)
    surfcast.add_rules("mine", folder_of(tmp_path, WEIGHTS), db=empty_db)
    [statements] = locks
    assert any("create view rules_mine.reward_weights" in each for each in statements)
    for untouched in ("create view rules_v", "create view cyclone", "create view main.grades "):
        assert not any(untouched in each for each in statements)


def test_rules_that_fail_their_trial_never_take_the_write_lock(empty_db, tmp_path, monkeypatch):
    locks = watch_write_locks(monkeypatch, empty_db)
    files = {name: text.replace("0.5", "null") for name, text in WEIGHTS.items()}
    with pytest.raises(surfcast.InputError, match="Cannot install rules mine"):
        surfcast.add_rules("mine", folder_of(tmp_path, files), db=empty_db)
    assert locks == []


@pytest.mark.slow
@pytest.mark.parametrize("files", [WEIGHTS, BASELINE], ids=["weights", "baseline"])
def test_adding_rules_gives_what_installing_everything_does(empty_db, tmp_path, files, monkeypatch):
    whole = shutil.copy(empty_db, tmp_path / "whole.duckdb")
    with archive.writing(whole) as connection:
        keep_files(connection, "mine", "v1", files)
        install_own_rules(connection)
        # With the macros that dispatch to the new rules in place, every view is made again.
        monkeypatch.setattr(ledger, "has_own_baselines", lambda _: True)
        install_own_rules(connection)
        monkeypatch.undo()
    surfcast.add_rules("mine", folder_of(tmp_path, files), db=empty_db)
    assert installed(empty_db) == installed(whole)


@pytest.mark.slow
def test_removing_rules_leaves_what_was_there_before(empty_db, tmp_path):
    before = installed(empty_db)
    surfcast.add_rules("mine", folder_of(tmp_path, WEIGHTS), db=empty_db)
    surfcast.remove_rules("mine", db=empty_db)
    assert installed(empty_db) == before


def test_an_upgrade_says_so_before_it_begins(empty_db, monkeypatch, caplog):
    with duckdb.connect(empty_db) as connection:
        connection.execute("update archive_info set sql_fingerprint = 'older'")
    said_by_then = []
    monkeypatch.setattr(blocks, "install", lambda _: said_by_then.extend(caplog.messages))
    with caplog.at_level(logging.INFO, "surfcast"):
        surfcast.spots(empty_db)
    [message] = said_by_then
    assert message.startswith(f"Upgrading {empty_db} to SurfCast ")


def test_an_archive_with_no_world_key_draws_one_when_asked_and_installs_nothing(
    empty_db, monkeypatch
):
    with duckdb.connect(empty_db) as connection:
        connection.execute("update archive_info set world_key = null")
    monkeypatch.setattr(blocks, "install", lambda _: pytest.fail("It installed the SQL again."))
    assert identity(empty_db)[1] is None
    key = archive.world_key(empty_db)
    assert len(key) == 32 and identity(empty_db)[1] == key
