"""Nothing that SurfCast writes with the truth in it reaches a program, under any name."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import surfcast
from surfcast.sandbox import snapshot
from surfcast.worlds.tasks import data_of
from tests.support import ROOT

TASK = "train_easy_0"
START = {"event": "start", "format": 2, "task": TASK, "model": "m", "prompt": "p" * 9000}


def given(folder):
    (folder / "forecast.py").touch()
    with snapshot(folder) as copy:
        return sorted(str(path.relative_to(copy.folder)) for path in copy.folder.rglob("*"))


def test_a_world_stays_out_whole_or_in_parts_and_its_export_comes_along(empty_db, tmp_path):
    with data_of(empty_db, TASK, None) as world:
        assert given(tmp_path) == ["forecast.py"]
        shutil.copytree(world.parent, tmp_path / "backup")
        shutil.copytree(world, tmp_path / "assets")
        for table in ("buoys", "winds", "surf_reports", "guidance"):
            shutil.copy(world / f"{table}.parquet", tmp_path / f"{table}.weights")
        assert given(tmp_path) == ["forecast.py"]
    surfcast.export(tmp_path / "dev", db=empty_db, task=TASK)
    (tmp_path / "dev/README.md").unlink()
    assert len(given(tmp_path)) == len(["forecast.py", "dev"]) + 6


@pytest.mark.parametrize(
    "columns",
    [
        ["grade_id", "world_key"],
        ["run_id", "truth_low", "truth_high"],
        ["episode_id", "draw_digest"],
        ["episode_id", "turn", "finish_reason"],
        ["episode_id", "call_number"],
    ],
)
def test_any_table_of_a_waiting_record_stays_out(tmp_path, columns):
    pq.write_table(pa.table({name: ["x"] for name in columns}), tmp_path / "gains.bin")
    assert given(tmp_path) == ["forecast.py"]


@pytest.mark.parametrize("table", ["grade_records", "episode_records", "cyclone.grades"])
def test_a_waiting_record_of_each_kind_stays_out_whole(tmp_path, table):
    (tmp_path / "kept").mkdir()
    for name in (table, "submission_parts"):
        (tmp_path / f"kept/{name}.parquet").touch()
    assert given(tmp_path) == ["forecast.py"]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(START),
        "\ufeff" + json.dumps(START | {"format": 1}, separators=(",", ":")),
        (ROOT / "surfcast/rollout/trajectory.html").read_text(),
    ],
    ids=["trajectory", "resaved", "page"],
)
def test_trajectories_stay_out_and_are_named(tmp_path, text):
    (tmp_path / "forecast.py").touch()
    (tmp_path / "notes.txt").write_text(text)
    with snapshot(tmp_path) as copy:
        assert [path.name for path in copy.folder.iterdir()] == ["forecast.py"]
        assert copy.left_out == ("notes.txt",)


@pytest.mark.slow
def test_a_report_stays_out_and_is_named(tmp_path, tmp_path_factory):
    db = shutil.copy(ROOT / "surfcast.duckdb.example", tmp_path_factory.mktemp("db") / "own.duckdb")
    [(grade_id,)] = surfcast.query("select min(grade_id) from grades", db=db).rows
    surfcast.write_report(grade_id, tmp_path / "page.html", db=db).rename(tmp_path / "notes.txt")
    (tmp_path / "forecast.py").touch()
    with snapshot(tmp_path) as copy:
        assert [path.name for path in copy.folder.iterdir()] == ["forecast.py"]
        assert copy.left_out == ("notes.txt",)


def test_a_programs_own_tables_logs_and_pages_come_along(tmp_path):
    pq.write_table(pa.table({"spot": ["a"], "available_at": [2030]}), tmp_path / "gains.parquet")
    (tmp_path / "cut.parquet").write_bytes(b"PAR1 and no more")
    (tmp_path / "fit.jsonl").write_text('{"event": "start", "task": "fit"}')
    (tmp_path / "notes.html").write_text("<!doctype html><title>My SurfCast notes</title>")
    own = ["cut.parquet", "fit.jsonl", "forecast.py", "gains.parquet", "notes.html"]
    assert given(tmp_path) == own
