import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest
from watchfiles import Change

import surfcast
from surfcast.console.scorecard import print_changes
from surfcast.forecasters.watching import Saves
from surfcast.grading.results import Channel, Check, Grade, Runs
from tests.episode.support import wait_for
from tests.hand_case import CONSTANT, ISSUE_TIME
from tests.submissions import honest, program


@pytest.mark.parametrize(
    ("name", "is_a_save"),
    [
        ("forecast.py", True),
        ("model/weights.json", True),
        ("own.duckdbs", True),
        ("own.duckdb", False),
        ("own.duckdb.pending/1/grade_runs.parquet", False),
        (".forecast.py.swp", False),
        ("forecast.py~", False),
        ("__pycache__/helper.pyc", False),
    ],
)
def test_what_counts_as_a_save(tmp_path, name, is_a_save):
    with closing(Saves(program(tmp_path, ""), tmp_path / "own.duckdb")) as saves:
        assert saves._is_a_save(Change.added, str(tmp_path / name)) == is_a_save


def test_a_virtual_environment_is_not_watched(tmp_path):
    (tmp_path / "env").mkdir()
    (tmp_path / "env" / "pyvenv.cfg").touch()
    with closing(Saves(program(tmp_path, ""), tmp_path / "own.duckdb")) as saves:
        assert not saves._is_a_save(Change.added, str(tmp_path / "env" / "lib" / "site.py"))


def require_noticed(saves, change):
    """Fail unless the change is seen, once any earlier one has died down."""
    time.sleep(0.3)
    if saves.happened():
        saves.wait()
    change()
    assert saves._saved.wait(timeout=20)
    saves.wait()


def test_a_single_file_may_be_replaced_or_go_missing(tmp_path):
    file, draft = program(tmp_path, "1") / "forecast.py", tmp_path / "next.py"
    with closing(Saves(file, tmp_path / "own.duckdb")) as saves:
        draft.write_text("2")
        assert not saves._is_a_save(Change.added, str(draft))
        require_noticed(saves, lambda: draft.replace(file))
        require_noticed(saves, file.unlink)


def test_a_folder_may_gain_a_subfolder_or_be_made_again(tmp_path):
    folder = program(tmp_path / "mine", "1")
    with closing(Saves(folder, tmp_path / "own.duckdb")) as saves:
        require_noticed(saves, (folder / "model").mkdir)
        require_noticed(saves, (folder / "model" / "weights.json").touch)
        require_noticed(saves, lambda: shutil.rmtree(folder))
        require_noticed(saves, lambda: program(folder, "2"))
        require_noticed(saves, lambda: program(folder, "3"))


def test_only_what_changed_is_listed(capsys):
    def grade(reward, mae, is_flat):
        channel = Channel(3, mae, 2.0, 2.0, 0.0, -1.0, 1.0, 1.0, "m")
        return Grade(
            *("1", "mine", None, reward, 1.0, 0.0, True, "v1", "synthetic", "forecast", "kernel"),
            checks={"cli": Check(True, ""), "flat": Check(is_flat, "")},
            channels={"hs": channel},
            runs=Runs(1, 0, {}),
        )

    print_changes(grade(0.35, 4.0, True), grade(0.3, 4.25, False))
    print_changes(grade(0.35, 4.0, True), grade(0.35, 4.0001, True))
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines() if line] == [
        "Since the last grade",
        "reward 0.350 -> 0.300 (-0.050)",
        "hs error (m) 4.000 -> 4.250 (+0.250)",
        "check flat pass -> FAIL",
        "Since the last grade: no change",
    ]


@pytest.mark.parametrize("programs", ["constant", [__file__, __file__]])
def test_only_one_program_on_disk_can_be_watched(programs):
    with pytest.raises(surfcast.InputError, match="follows one file or folder"):
        next(surfcast.grade_many(programs, watch=True))


@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
def test_a_save_during_a_grade_starts_it_again(hand_db, tmp_path):
    folder, saved = honest(tmp_path / "mine", face="1.0"), []

    def save_once(*_):
        if not saved:
            saved.append(honest(folder, **CONSTANT))
            # The watcher hears of a save a moment after it is made.
            time.sleep(0.5)

    choice = {"db": hand_db, "spots": "ehukai", "issue_times": ISSUE_TIME}
    with closing(surfcast.grade_many(folder, watch=True, progress=save_once, **choice)) as grades:
        grade = next(grades)
    assert grade.channels["surf"].mae == 0.5
    assert surfcast.query("select grade_id from grades", db=hand_db).rows == [(grade.grade_id,)]


@pytest.mark.slow
def test_a_watch_outlasts_broken_saves_and_ends_cleanly(hand_db, tmp_path):
    folder, temporary = honest(tmp_path / "mine", **CONSTANT), tmp_path / "temporary"
    temporary.mkdir()
    # Neither recording a grade nor printing it may look like a save.
    db, log = shutil.copy(hand_db, folder), folder / "log.txt"
    run = ["--db", db, "--spot", "ehukai", "--issue-time", ISSUE_TIME.isoformat()]
    saves = [
        lambda: honest(folder, **CONSTANT | {"face": "9.0"}),
        lambda: program(folder, "def broken("),
        (folder / "forecast.py").unlink,
        lambda: honest(folder, **CONSTANT),
        lambda: None,
    ]
    with (
        log.open("w") as output,
        subprocess.Popen(
            [sys.executable, "-m", "surfcast", "grade", ".", "--watch", *run],
            cwd=folder,
            env={**os.environ, "TMPDIR": str(temporary)},
            stdout=output,
            stderr=output,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as watch,
    ):
        try:
            for count, save in enumerate(saves, start=1):
                wait_for(lambda count=count: log.read_text().count("Watching") == count)
                save()
        finally:
            watch.send_signal(signal.SIGINT)
    printed = log.read_text()
    first, worse, broken, mended = re.findall(r"^Reward +(\S+)", printed, re.M)
    assert float(broken) == 0 < float(first) == float(mended) and first != worse
    assert re.search(rf"reward +{first} -> {worse}", printed) and "pass -> FAIL" in printed
    assert "SyntaxError" in printed and "is not a program" in printed
    assert watch.returncode == 0 and printed.endswith("Ctrl-C stops.\n")
    assert surfcast.query("select count(*) from grades", db=db).rows == [(4,)]
    assert not any(temporary.iterdir())
