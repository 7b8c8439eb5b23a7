import json
import re
import subprocess
import sys

import pytest

from surfcast.cli import cli
from tests.programs.support import own_small_archive
from tests.submissions import honest, program
from tests.support import ROOT, surfcast

RUN = ("--spot", "ehukai", "--issue-time", "2025-01-15T18:00:00Z")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("grade", "nowhere.py"), "nowhere.py"),
        (("check", "referense"), "reference"),
        (("grade", "constant", "--task", "test_ehukia_q1"), "Did you mean 'test_ehukai_q1'?"),
        (("grade", "constant", "--spot", "Pipeline", *RUN[2:]), "Did you mean 'ehukai'?"),
        (("grade", "constant", "--spot", "pipline", *RUN[2:]), "Did you mean 'ehukai'?"),
        (("grade", "mine~1"), "does not keep its program's code"),
        (("grade", "constant", *RUN[:2]), "go together"),
        (("grade", "constant", *RUN, "--split", "test"), "Choose one of"),
        (("grade", "constant", *RUN[:3], "2025-01-15T18:30Z"), "not on the hour"),
        (("grade", "constant", *RUN[:3], "2025-01-15T18:00"), "no time zone"),
        (("grade", "constant", "--db", "missing.duckdb"), "no archive at missing.duckdb"),
        (("sql", "select 1", "--db", ROOT / "README.md"), "not a SurfCast archive"),
        (("init", "--db", "no/such/folder.duckdb"), "there is no folder"),
        (("grade", "constant", *RUN[:2], "--from", "2025-01-15"), "both --from and --to"),
        (("forecast", "constant", *RUN, "--plot", "no/a.png"), "there is no folder no"),
        (("grade", "--frobnicate"), "No such option"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2_and_writes_nothing(
    command, tmp_path, arguments, message
):
    done = command(*arguments)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    [line] = done.stderr.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("grade", "constant", *RUN), "ehukai has no guidance for all 120 hours after 2025-01-15"),
        (("grade", "reference", *RUN), "ehukai has no guidance"),
        (("grade", "constant", "--task", "test_ehukai_q1"), "has no observations in 2025 Q1"),
        (("grade", "constant"), "no train task"),
        (("grade", "constant", "--rules", "v0"), "no rules 'v0'"),
        (("hindsight",), "no offshore buoy record"),
        (("sql", "selec 1"), "syntax error"),
        (("sql", "delete from spots"), "Add --write"),
    ],
)
@pytest.mark.usefixtures("in_process")
def test_what_an_archive_cannot_do_is_refused_likewise(
    command, empty_db, monkeypatch, arguments, message
):
    monkeypatch.setenv("SURFCAST_DB", str(empty_db))
    before = empty_db.read_bytes()
    done = command(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    [line] = done.stderr.splitlines()
    assert message in line
    assert (list(empty_db.parent.iterdir()), empty_db.read_bytes()) == ([empty_db], before)


def test_the_scorecard_labels_synthetic_data(demo_db, tmp_path):
    slip = honest(tmp_path / "p", face="max(1.5, hs * tp / 3 * exposure)")
    done = surfcast("grade", slip, "--db", demo_db, *RUN)
    assert "10 of 11 passed" in done.stdout
    assert re.search(r"FAIL  flat\n +Given 0.05 m at 5 s", done.stdout)
    assert re.search(r"hs \(m\) +\d+( +\d\.\d{3}){5}", done.stdout)
    assert re.search(r"Reward +0\.\d{3}  \(synthetic data, forecast guidance\)", done.stdout)
    assert "Running" in done.stderr


@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
def test_several_programs_and_tasks_print_as_json_lines(command, built_once, tmp_path):
    db = own_small_archive(built_once, tmp_path)
    tasks = ("--task", "train_velzyland_q1", "--task", "train_sunset-beach_q1")
    done = command("grade", "constant", "passthrough", *tasks, "--db", db, "--json")
    grades = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(grade["task"], grade["program"], grade["runs"]["total"]) for grade in grades] == [
        (task, name, 40) for task in tasks[1::2] for name in ("constant", "passthrough")
    ]


@pytest.mark.usefixtures("in_process")
def test_a_closed_gate_and_failed_runs_are_explained_in_words(command, demo_db, tmp_path):
    done = command("grade", honest(tmp_path / "p", finish="hours.pop()"), "--db", demo_db, *RUN)
    assert "over 1 run, 1 failed (1 printed no valid forecast)" in done.stdout
    assert "(the gate is closed until the check horizon passes)" in done.stdout
    assert "and was made for a check: 119 hours" in done.stderr


@pytest.mark.usefixtures("in_process")
def test_a_cause_that_checks_share_is_given_once(command, empty_db, tmp_path):
    done = command("check", honest(tmp_path / "p", start="print('hello')"), "--db", empty_db)
    printed = " ".join(done.stdout.split())
    assert printed.count("FAIL") == 11 and printed.count('it printed "hello"') == 1
    assert "11 checks failed because a run gave no valid forecast: its output is" in printed


def test_the_archive_in_use_is_named_once_where_there_are_two(command, empty_db):
    empty_db.rename("surfcast-demo.duckdb")
    assert command("leaderboard").stderr.count("Using the synthetic demo archive") == 1
    hint = "For the demo archive and the grades in it, add --db surfcast-demo.duckdb."
    assert hint in command("init").stdout
    assert command("show", "mine").stderr.count(f"Using surfcast.duckdb. {hint}") == 1


def test_a_failed_run_shows_its_standard_error_as_plain_text(empty_db, tmp_path):
    loud = program(tmp_path / "p", r"raise ValueError('\x1b[2Jboom')")
    done = surfcast("check", loud, "--db", empty_db, "--json")
    assert (done.returncode, json.loads(done.stdout)["software"]) == (0, 0)
    assert r"ValueError: \x1b[2Jboom" in done.stderr


@pytest.mark.parametrize(
    ("output_format", "expected"),
    [
        (
            "json",
            '[{"t": "2025-01-15T18:00:00Z", "n": -1.5, "n_1": null, "s": "=1+1\\u001b"}]\n',
        ),
        ("csv", "t,n,n_1,s\n2025-01-15T18:00:00Z,-1.5,,'=1+1\x1b\n"),
        (
            "table",
            "t                        n  n_1  s\n"
            "--------------------  ----  ---  --------\n"
            "2025-01-15T18:00:00Z  -1.5       =1+1\\x1b\n",
        ),
    ],
)
def test_sql_formats(empty_db, output_format, expected):
    sql = "select timestamptz '2025-01-15 08:00-10' t, -1.5 n, null n, '=1+1' || chr(27) s"
    options = ("--db", empty_db, "--format", output_format)
    assert surfcast("sql", sql, *options, env={"TZ": "Pacific/Honolulu"}).stdout == expected


@pytest.mark.slow
def test_init_makes_the_default_archive_which_other_commands_then_use(command, tmp_path):
    assert command("init").returncode == 0
    spots = json.loads(command("spots", "--format", "json").stdout)
    assert len(spots) == 66
    assert [path.name for path in tmp_path.iterdir()] == ["surfcast.duckdb"]


def test_help_gives_each_commands_own_first_sentence():
    listing = "".join(surfcast("--help").stdout.split())
    for name in cli.list_commands(None):
        summary = cli.get_command(None, name).get_short_help_str(200)
        assert name + summary.replace(" ", "") in listing


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from surfcast.cli import cli; cli.main(['--help'], standalone_mode=False); "
        "print({'duckdb', 'numpy', 'pyarrow', 'polars', 'sqlglot'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")
