"""Where the kernel cannot confine a program, it runs only if the user trusts it."""

import json
import subprocess
import sys

import pytest

import surfcast as api
from surfcast.worlds.tasks import data_of
from tests.hand_case import CONSTANT, ISSUE_TIME, at
from tests.submissions import honest

RUN = ("--spot", "ehukai", "--issue-time", at(0))
WITHOUT_LANDLOCK = """
import errno, seccompy, surfcast.cli
refusal = seccompy.Filter(default=seccompy.Action.ALLOW)
refusal.errno(444, errno.ENOSYS)  # landlock_create_ruleset
refusal.errno("chroot", errno.EPERM)
refusal.load()
surfcast.cli.main()
"""


@pytest.fixture
def unconfined(hand_db):
    """Runs a command on a kernel that seems to have no Landlock, and allows no jail."""

    def run(*arguments):
        command = [sys.executable, "-c", WITHOUT_LANDLOCK, *arguments, "--db", hand_db]
        return subprocess.run([*map(str, command)], capture_output=True, text=True)

    return run


@pytest.fixture
def program(tmp_path):
    return honest(tmp_path / "mine", **CONSTANT)


@pytest.mark.parametrize("command", [("grade", *RUN), ("check",), ("forecast", *RUN)])
def test_a_program_is_refused_in_one_line_that_says_how_to_waive_it(unconfined, program, command):
    done = unconfined(*command, program)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert "--no-require-isolation" in line and "SURFCAST_REQUIRE_ISOLATION=0" in line


def test_a_built_in_runs_but_does_not_bring_another_program_along(unconfined, program):
    assert unconfined("forecast", "persistence", *RUN).returncode == 0
    assert unconfined("grade", "persistence", program, *RUN).returncode == 2


def test_the_variable_waives_it_for_the_command_and_for_python(unconfined, program, monkeypatch):
    assert api.RunOptions().require_isolation
    monkeypatch.setenv("SURFCAST_REQUIRE_ISOLATION", "0")
    assert not api.RunOptions().require_isolation
    assert unconfined("forecast", program, *RUN).returncode == 0
    assert unconfined("forecast", program, *RUN, "--require-isolation").returncode == 2


@pytest.mark.slow
def test_an_unconfined_grade_neither_ranks_beside_a_confined_one_nor_replaces_it(
    unconfined, program, hand_db
):
    confined = api.grade(program, db=hand_db, spots="ehukai", issue_times=ISSUE_TIME)
    done = unconfined("grade", program, *RUN, "--no-require-isolation", "--json")
    trusted = json.loads(done.stdout)
    assert (trusted["isolation"], trusted["reward"]) == ("audit", confined.reward)
    boards = api.query("select list(grade_ids[1]) from leaderboard group by board", db=hand_db)
    assert sorted(boards.rows) == [([confined.grade_id],), ([trusted["grade_id"]],)]
    assert unconfined("leaderboard").stdout.count("not confined") == 1


def test_a_worlds_folder_is_refused_as_the_archive_before_any_run(empty_db, program, monkeypatch):
    monkeypatch.setattr("surfcast.worlds.simulation.write_world", lambda recipe, folder: None)

    def progress(*_):
        pytest.fail("a run was made")

    with (
        data_of(empty_db, "train_easy_0", None) as world,
        pytest.raises(api.InputError, match=f"is a world.*--db {empty_db}"),
    ):
        api.grade(program, db=world, progress=progress)
