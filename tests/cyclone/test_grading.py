"""Files of responses, where their grades are recorded, and the command line."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner

from surfcast import archive
from surfcast.cyclone.api import grade_cyclone
from surfcast.cyclone.commands import cyclone
from surfcast.errors import InputError
from surfcast.grading import recording
from tests.cyclone import hard_solver
from tests.cyclone.solver import solve
from tests.cyclone.support import solved
from tests.support import surfcast


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


def jsonl(*lines):
    path = Path("responses.jsonl")
    texts = [line if isinstance(line, str) else json.dumps(line) for line in lines]
    path.write_text("\n".join(texts) + "\n")
    return path


def query(path, text):
    with archive.reading(Path(path)) as connection:
        return connection.execute(text).fetchall()


@pytest.mark.slow
def test_generate_then_grade():
    options = ["--task-type=eta_landfall", "--task-type=track_error", "--n-per-type=2", "--seed=5"]
    generated = CliRunner().invoke(cyclone, ["generate", *options], catch_exceptions=False)
    assert (generated.exit_code, generated.stderr, list(Path().iterdir())) == (0, "", [])
    rows = [json.loads(line) for line in generated.stdout.splitlines()]
    path = jsonl(
        *({**row["info"], "response": solve(row["prompt"][1]["content"])} for row in rows[:3])
    )

    graded = surfcast("cyclone", "grade", path, *options, "--json")
    result = json.loads(graded.stdout)
    assert (result["reward"], result["samples"], result["missing"]) == (0.75, 4, 1)
    assert {name: means["reward"] for name, means in result["by_type"].items()} == {
        "eta_landfall": 1,
        "track_error": 0.5,
    }
    assert list(result["by_function"].values()) == [0.75] * 5
    assert "Recorded in surfcast-cyclone.duckdb" in graded.stderr
    assert "1 of 4 samples have no response" in graded.stderr

    again = CliRunner().invoke(cyclone, ["grade", str(path), *options], catch_exceptions=False)
    assert again.stdout.startswith("reward 0.750")
    assert sorted(file.name for file in Path().iterdir()) == [
        "responses.jsonl",
        "surfcast-cyclone.duckdb",
    ]
    means = "select samples, reward from cyclone.grade_means where task_type is null"
    assert query("surfcast-cyclone.duckdb", means) == [(4, 0.75)] * 2


def test_the_archives_own_sql_gives_the_recorded_truths_and_scores(default_desk, empty_db):
    awkward = "it's \0 \ud800 \\ ʻ"
    grade_cyclone(
        [*solved(default_desk.samples), (default_desk.samples[0].sample_id, awkward)],
        default_desk,
        db=empty_db,
    )
    for stored, view, count in (("scores", "rewards", 57), ("samples", "truths", 56)):
        both = f"select count(*) from (from cyclone.{stored} union by name from cyclone.{view})"
        assert (
            query(empty_db, f"select count(*) from cyclone.{stored}")
            == query(empty_db, both)
            == [(count,)]
        )
    last = "select response from cyclone.responses where response_id = 57"
    assert query(empty_db, last) == [(awkward.replace("\ud800", "?"),)]


def test_repeating_an_easy_sample_gains_nothing(default_desk):
    responses = solved(default_desk.samples[:1]) * 20
    assert grade_cyclone(responses, default_desk, record=False).reward == pytest.approx(1 / 56)
    assert grade_cyclone(responses, default_desk, record=False, count_missing=False).reward == 1
    assert not list(Path().iterdir())


def test_a_line_without_a_text_response_scores_nothing(default_desk, caplog):
    first, second = ({"sample_id": sample.sample_id} for sample in default_desk.samples[:2])
    path = jsonl(first, "", second | {"response": {"answer": 1}})
    result = grade_cyclone(path, default_desk, record=False)
    assert (result.reward, result.missing) == (0, 56)
    assert "line 3 (1 in all): the response is not a string" in caplog.text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"sample_id": "nope", "response": ""}, "line 2: There is no sample 'nope'"),
        ({"sample_id": [1]}, "line 2: There is no sample"),
        ({"response": ""}, "line 2: This is not a response. Write one JSON object"),
        ("{", "line 2: This is not a response. Write one JSON object"),
        ("[" * 100_000, "line 2: This is not a response. Write one JSON object"),
    ],
    ids=["unknown id", "id of another type", "no id", "broken", "deep"],
)
def test_a_bad_line_is_named_and_nothing_is_written(default_desk, line, message):
    path = jsonl({"sample_id": default_desk.samples[0].sample_id}, line)
    with pytest.raises(InputError, match=message):
        grade_cyclone(path, default_desk)
    assert list(Path().iterdir()) == [path]


@pytest.mark.slow
def test_an_archive_that_is_here_takes_the_record(default_desk, empty_db):
    for name in ("surfcast-demo.duckdb", "surfcast.duckdb"):
        shutil.copy(empty_db, name)
        assert grade_cyclone([], default_desk).recorded_in == Path(name)
    assert not Path("surfcast-cyclone.duckdb").exists()


@pytest.mark.slow
def test_a_named_archive_is_made(default_desk):
    assert grade_cyclone([], default_desk, db="new.duckdb").recorded_in == Path("new.duckdb")
    assert query("new.duckdb", "select count(*) from cyclone.scores") == [(56,)]


def test_a_file_that_is_no_archive_is_left_alone(default_desk):
    Path("notes.duckdb").write_text("notes")
    with pytest.raises(InputError, match="notes"):
        grade_cyclone([], default_desk, db="notes.duckdb")
    assert [file.read_text() for file in Path().iterdir()] == ["notes"]


def test_each_grade_has_its_rules_and_the_archive_scores_it_again(
    hard_desk, default_desk, empty_db
):
    first = grade_cyclone([], default_desk, db=empty_db)
    replies = solved(hard_desk.samples[:8], hard_solver.solve)
    second = grade_cyclone(replies, hard_desk, db=empty_db, count_missing=False)
    assert query(empty_db, "from cyclone.grades order by rules") == [
        (first.grade_id, "v1", first.rules_digest),
        (second.grade_id, "v2", second.rules_digest),
    ]
    assert first.rules_digest != second.rules_digest
    again = f"select reward from cyclone_v2.rewards where grade_id = '{second.grade_id}'"
    assert query(empty_db, again) == [(1,)] * 8
    assert query(empty_db, "from cyclone.samples except from cyclone.truths") == []


@pytest.mark.slow
def test_a_record_waits_beside_a_busy_archive(default_desk, empty_db, monkeypatch, caplog):
    monkeypatch.setattr(recording, "_RECORD_WAIT_SECONDS", 0)
    hold = (
        "import duckdb, sys; c = duckdb.connect(sys.argv[1], read_only=True); "
        "print(flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, empty_db], **pipes) as holder:
        holder.stdout.readline()
        result = grade_cyclone(solved(default_desk.samples), default_desk, db=empty_db)
    assert (result.reward, result.recorded_in) == (1, empty_db)
    assert "The record waits" in caplog.text
    means = "select grade_id, reward from cyclone.grade_means where task_type is null order by all"
    assert query(empty_db, means) == []
    later = grade_cyclone([], default_desk, db=empty_db)
    assert query(empty_db, means) == [(result.grade_id, 1), (later.grade_id, 0)]
    assert query(empty_db, "select count(*) from cyclone.samples") == [(56,)]


@pytest.mark.skipif(bool(find_spec("verifiers")), reason="verifiers is installed")
def test_load_environment_without_verifiers(default_desk):
    import tropical_cyclone_forecasting as module

    environment = module.load_environment()
    assert environment.dataset == default_desk.dataset
    assert environment.score(*solved(environment.samples)[0]).reward == 1
    with pytest.raises(ImportError, match=r"pip install -e .\.\[verifiers\]"):
        _ = module.CycloneTaskset
