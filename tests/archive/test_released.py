"""Archives that earlier releases wrote open whole, and their grades score the same today.

Each file in released/ was made by the release that it is named after, on synthetic data. It holds
grades under every rules version, a cyclone grade, a view of a user's, and a grade still waiting.
Beside the archive are the snapshots that `surfcast regress --update` took of its views.
"""

import tarfile
from collections import Counter
from pathlib import Path

import duckdb
import pytest

import surfcast
from surfcast.archive.records import pending_folder, pending_records

RELEASED = sorted(Path(__file__).with_name("released").glob("*.tar.xz"))
REINSTALLED = ("main.archive_info", "main.installed_sql", "main.rule_versions")


@pytest.fixture(
    params=[*(pytest.param(it, marks=pytest.mark.slow) for it in RELEASED[:-1]), RELEASED[-1]],
    ids=lambda path: path.name.removesuffix(".tar.xz"),
)
def db(request, tmp_path):
    with tarfile.open(request.param) as files:
        files.extractall(tmp_path, filter="data")
    return tmp_path / "surfcast.duckdb"


def as_it_is(db, query):
    with duckdb.connect() as connection:
        connection.execute(f"attach '{db}' as archive (read_only); use archive")
        return connection.execute(query).fetchall()


def test_every_row_view_and_macro_is_still_there(db):
    tables = """
        select schema_name || '.' || table_name, string_agg('"' || column_name || '"')
        from duckdb_columns() semi join duckdb_tables() using (table_oid) group by all
    """
    queries = [
        f"select {columns} from {table}"
        for table, columns in as_it_is(db, tables)
        if table not in REINSTALLED
    ]
    queries += [
        "select schema_name, table_name, column_index, column_name, data_type "
        "from duckdb_columns() where database_name = 'archive'",
        "select schema_name, function_name, parameters "
        "from duckdb_functions() where database_name = 'archive'",
        "select archive_id, data_kind from archive_info",
        "from my_rewards",
    ]

    def contents():
        return [Counter(map(repr, as_it_is(db, query))) for query in queries]

    before, [waiting] = contents(), pending_records(db)
    surfcast.init(db)
    for query, old, new in zip(queries, before, contents(), strict=True):
        assert not old - new, query
    assert as_it_is(db, "select release from archive_info") == [(surfcast.__version__,)]
    assert (waiting.name,) in as_it_is(db, "select grade_id from grades")
    assert not pending_folder(db).exists()


@pytest.mark.slow
def test_its_grades_score_the_same(db):
    grades = surfcast.query("select grade_id, rules from grades", db=surfcast.init(db)).rows
    assert {rules for _, rules in grades} == {"v1", "v2"}
    for grade_id, _ in grades:
        again = surfcast.rescore(grade_id, db=db, dry_run=True)
        assert again.after.grade_id != grade_id
        assert (again.after.reward, again.after.checks) == (
            again.before.reward,
            again.before.checks,
        )
        assert again.after.channels.keys() == again.before.channels.keys()
        for name, channel in again.before.channels.items():
            assert vars(again.after.channels[name]) == pytest.approx(vars(channel), abs=1e-9)


@pytest.mark.slow
def test_snapshots_of_its_views_still_match(db):
    checks = surfcast.regress(db.with_name("snapshots"), db=db)
    assert {check.status for check in checks} == {"same"}
    assert {"main.my_rewards", "rules_v1.matches"} < {check.view for check in checks}
