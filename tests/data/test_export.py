import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from surfcast import archive
from surfcast.cli import cli
from surfcast.data.export import data_dictionary, export
from surfcast.errors import InputError, LeakageError
from surfcast.inputs import development as exporting
from surfcast.schemas import INPUT_SCHEMAS
from tests.support import surfcast, utc

# Each row that belongs in the export has a whole number for its first value.
ROWS = """
    insert into buoys (station_id, observed_at, available_at, hs_m) values
        ('51201', '2023-12-31 23:00Z', '2023-12-31 23:30Z', 2),
        ('51201', '2023-12-31 23:30Z', '2024-01-01 00:00Z', 0.1),
        ('51201', '2024-03-01 00:00Z', '2024-03-01 00:30Z', 0.2),
        ('51201', '2023-06-01 00:00Z', '2023-06-01 00:30Z', 99.5),
        ('51201', '2022-12-31 23:59Z', '2023-01-01 00:29Z', 1);
    insert into winds (station_id, observed_at, available_at, speed_ms) values
        ('OOUH1', '2023-06-01 00:00Z', '2023-06-01 00:30Z', 3),
        ('OOUH1', '2024-01-01 00:00Z', '2023-12-31 23:00Z', 0.5);
    insert into surf_reports (spot, observed_at, available_at, low_ft, high_ft) values
        ('ehukai', '2023-12-30 22:00Z', '2023-12-31 01:15Z', 4, 6),
        ('ehukai', '2023-12-29 22:00Z', '2023-12-30 01:15Z', 6.5, 4),
        ('ehukai', '2023-12-31 22:00Z', '2024-01-01 01:15Z', 4.5, 6);
    insert into guidance (point_id, available_at, valid_at, hs_m, tp_s, dir_deg) values
        ('oahu-north', '2023-12-31 06:00Z', '2023-12-31 23:00Z', 7, 12, 300),
        ('oahu-north', '2023-12-30 06:00Z', '2023-12-31 23:00Z', 6, 12, 300),
        ('oahu-north', '2023-12-31 06:00Z', '2024-01-01 00:00Z', 0.5, 12, 300),
        ('oahu-north', '2024-01-01 06:00Z', '2023-12-31 23:00Z', 1.5, 12, 300),
        ('oahu-east', null, '2023-12-31 23:00Z', 5, 12, 300),
        ('oahu-east', null, '2024-01-01 00:00Z', 2.5, 12, 300);
    insert into tides (station_id, valid_at, height_m) values
        ('1612340', '2023-12-31 23:00Z', 1), ('1612340', '2024-01-01 00:00Z', 0.5);
"""


@pytest.fixture
def db(empty_db):
    with archive.writing(empty_db) as connection:
        connection.execute(ROWS)
        archive.note_data_change(connection, "real")
    return empty_db


def column(folder, table, name):
    return pq.read_table(folder / f"{table}.parquet")[name].to_pylist()


def test_it_keeps_good_rows_from_before_2024_and_every_model_run(db, tmp_path):
    out = tmp_path / "new" / "dev [1]'s"
    written = export(out, db=db)
    assert column(out, "buoys", "hs_m") == [1, 2]
    assert column(out, "winds", "speed_ms") == [3]
    assert column(out, "surf_reports", "low_ft") == [4]
    assert column(out, "guidance", "hs_m") == [5, 6, 7]
    assert column(out, "tides", "height_m") == [1]
    assert [file.rows for file in written.files] == [66, 2, 1, 1, 3, 1]
    assert written.files[1].last == utc("2023-12-31T23:00")
    for table, schema in INPUT_SCHEMAS.items():
        assert pq.read_schema(out / f"{table}.parquet").equals(schema)
    readme = (out / "README.md").read_text()
    assert data_dictionary() in readme
    assert "**hindsight**" in readme
    assert "synthetic" not in readme


def test_the_dictionary_has_every_column():
    sections = data_dictionary().split("## ")[1:]
    for section, (table, schema) in zip(sections, INPUT_SCHEMAS.items(), strict=True):
        assert section.startswith(f"{table}.parquet")
        assert all(f"| `{name}` |" in section for name in schema.names)


def test_years_narrow_it_and_a_second_export_replaces_the_first(db, tmp_path):
    export(tmp_path / "dev", db=db)
    options = ["--years", "2019, 2021-2022", "--db", str(db)]
    done = CliRunner().invoke(cli, ["export", str(tmp_path / "dev"), *options])
    assert done.exit_code == 0, done.output
    assert column(tmp_path / "dev", "buoys", "hs_m") == [1]
    export(tmp_path / "dev", db=db, years="2023-2023")
    assert column(tmp_path / "dev", "buoys", "hs_m") == [2]


@pytest.mark.parametrize(
    ("years", "message"), [("2022-2024", "2024 is withheld"), ("2023-2018", "like 2018-2023")]
)
def test_withheld_or_unreadable_years_are_refused_with_nothing_written(tmp_path, years, message):
    done = surfcast("export", "dev", "--years", years, cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr
    assert not any(tmp_path.iterdir())


def test_someone_elses_files_are_never_replaced(db, tmp_path):
    export(tmp_path / "dev", db=db)
    shutil.copytree(tmp_path / "dev", tmp_path / "edited")
    (tmp_path / "dev/notes.txt").write_text("mine")
    (tmp_path / "edited/README.md").write_text("mine")
    for name in ("dev", "edited", "dev/notes.txt"):
        with pytest.raises(InputError, match="Name a new or empty folder"):
            export(tmp_path / name, db=db)
    assert (tmp_path / "edited/README.md").read_text() == "mine"


def test_it_can_fill_the_working_directory(db, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    export(".", db=db)
    assert Path("buoys.parquet").is_file()


def test_reading_back_catches_a_query_that_leaks(db, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "_end", lambda _: "timestamptz '2024-01-01 00:00:01Z'")
    with pytest.raises(LeakageError, match="withheld available_at"):
        export(tmp_path / "dev", db=db)
    assert [path.name for path in tmp_path.iterdir()] == ["own.duckdb"]
