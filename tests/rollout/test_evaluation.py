import itertools
import json
import signal
import subprocess
import sys
import threading
from collections import Counter
from statistics import fmean

import pytest

import surfcast as api
from surfcast.analysis.models import reading_episodes
from surfcast.rollout import ChatModel, evaluate, read_trajectory
from tests.episode.support import (
    MISHAP_TASKS,
    MISHAP_TURNS,
    OTHER_TASK,
    TASK,
    assert_mishaps_ended_alike,
    calling,
    endpoint,
    known_grades,
    mishaps,
    needs_sandbox,
    run_command,
    steady_and_flaky,
    submitting,
    wait_for,
)

pytestmark = pytest.mark.usefixtures("unprepared")

TWO_TASKS = [TASK, OTHER_TASK]
TASK_OPTIONS = ["--task", TASK, "--task", OTHER_TASK]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (f"--task {TASK} --split train", "Choose the tasks"),
        (f"--task {TASK} --limit 2", "Choose the tasks"),
        (f"--task {TASK} --mixed 2", "--mixed goes with --split"),
        ("--task train_ehuki_q1", "Did you mean"),
        (f"--task {TASK} --run-limits [1]", "JSON object"),
        (f'--task {TASK} --run-limits {{"seconds":1}}', "There is no limit 'seconds'"),
        (f'--task {TASK} --shell-limits {{"processes":0.5}}', "a number above 0"),
        ("--name latest", "A name for an evaluation is"),
        ("--name trial~1", "A name for an evaluation is"),
        ("--name=-x", "cannot begin with a hyphen"),
        ("--model latest --base-url http://127.0.0.1:9", "A model's name is"),
        (f"--model {'m' * 201} --base-url http://127.0.0.1:9", "A model's name is"),
        ("--concurrency 257", "256 at a time"),
        ("--rollouts 100000", "1,000,000 episodes"),
        ("--limit 10001", "Ask for 0 to 10,000"),
        ("--published --level easy", "Ask for one kind"),
        ("--guidance hindsight", "only forecast guidance"),
        ("--rules v9", "no rules 'v9'"),
        ("--out /dev/null/x", "Cannot write trajectories"),
        ("--world-key=", "A world key is"),
        pytest.param("--allow-library absent_library", "absent_library", marks=needs_sandbox),
    ],
)
def test_mistakes_are_explained_before_any_archive_is_made(tmp_path, monkeypatch, options, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(api.InputError, match=words):
        run_command("eval", "--model", "scripted", *options.split())
    assert list(tmp_path.iterdir()) == []


@needs_sandbox
@pytest.mark.slow
def test_steady_ranks_above_flaky(built_once, environment, db, tmp_path, monkeypatch, capsys):
    def printed_by(*arguments):
        run_command(*arguments, "--db", db)
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    with endpoint(steady_and_flaky(tmp_path)) as server:
        options = ["--model", "flaky", "--base-url", server.url, "--rollouts", 2]
        summary = printed_by("eval", *options, *TASK_OPTIONS, "--concurrency", 1)
        assert "4 of 4 episodes have a reward" in summary
        model = ChatModel("steady", server.url)
        evaluate(environment, model, tasks=TWO_TASKS, trajectories="trajectories")
    known = known_grades(built_once)
    models = ("steady", "flaky")
    steady, flaky = (fmean(known[name, task].reward for task in TWO_TASKS) for name in models)
    assert flaky > steady
    of_these = f"where model in {models}"
    ranked = api.query(
        f"select model, episodes, mean_reward from model_leaderboard {of_these}", db=db
    )
    assert ranked.rows == [
        ("steady", 2, pytest.approx(steady)),
        ("flaky", 4, pytest.approx(flaky / 2)),
    ]
    ranks = {
        row["program"]: row["rank"]
        for row in api.leaderboard(db).to_dicts()
        if row["program"] in models
    }
    assert ranks == {"steady": 1, "flaky": 2}
    board = printed_by("leaderboard")
    assert board.index(" steady ") < board.index(" flaky ")
    compared = json.loads(printed_by("compare", "steady", "flaky", "--json"))
    assert (compared["tasks"], compared["difference"]) == (2, pytest.approx(steady - flaky / 2))
    written = {
        (read_trajectory(file).start.episode_id,) for file in tmp_path.glob("trajectories/*/*")
    }
    assert written == set(api.query(f"select episode_id from episodes {of_these}", db=db).rows)


@needs_sandbox
@pytest.mark.slow
def test_mishaps_end_as_under_any_driver_and_only_faults_are_played_again(environment, db):
    options = {"tasks": MISHAP_TASKS, "name": "bad", "max_turns": MISHAP_TURNS}
    with endpoint(mishaps) as server:
        first = evaluate(environment, ChatModel("m", server.url, retries=1), **options)
    assert_mishaps_ended_alike(db, "bad", server.requests)
    with endpoint(lambda request: calling("submit")) as server:
        for other in ({"name": "n"}, {"name": "m", "sampling": {"top_p": 1}}):
            with pytest.raises(api.InputError, match="Resume it as it began"):
                evaluate(environment, ChatModel(base_url=server.url, **other), **options)
        second = evaluate(environment, ChatModel("m", server.url), **options)
    assert (first.missing, second.missing, len(server.requests)) == (1, 0, 1)
    counts = [
        [run.standings[0][name] for name in ("episodes", "left_out")] for run in (first, second)
    ]
    assert counts == [[3, 1], [4, 1]]


@pytest.mark.slow
def test_it_gives_up_on_an_endpoint_that_stays_down(empty_db, tmp_path, capsys):
    with endpoint(lambda request: (503, "Down.")) as server:
        options = ["--model", "m", "--base-url", server.url, "--concurrency", 1, "--retries", 0]
        options += ["--env", "cyclone", "--task-type", "eta_landfall", "--db", empty_db]
        with pytest.raises(api.SurfCastError, match=r"kept failing.*Down\.") as raised:
            run_command("eval", *options, "-o", tmp_path)
    assert (raised.value.exit_code, len(server.requests)) == (1, 4)
    assert "left out" in capsys.readouterr().out


@needs_sandbox
@pytest.mark.slow
def test_each_episode_is_recorded_once_across_a_kill_and_an_interrupt(environment, db, tmp_path):
    allowance, answered = threading.Semaphore(0), itertools.count()
    rollouts, concurrency = 8, 4

    def answer(request):
        """Only so many episodes may end. Those after them hang, as if the model were thinking."""
        if not allowance.acquire(blocking=False):
            threading.Event().wait()
        # One in five is graded, which is slow, so the signal is likely to come during a grade.
        return submitting("") if next(answered) % 5 == 0 else calling("submit")

    def recorded():
        """Those in the archive, and those that wait beside it."""
        with reading_episodes(db, "run = 'long'") as connection:
            query = "select episode_id, task, rollout, reward from episodes"
            return connection.execute(query).fetchall()

    def resume():
        model = ChatModel("long", server.url)
        return evaluate(environment, model, tasks=TWO_TASKS, rollouts=rollouts, name="long")

    with endpoint(answer) as server:
        command = [sys.executable, "-m", "surfcast", "eval", "--model", "long", "--name", "long"]
        command += ["--base-url", server.url, "--db", db, *TASK_OPTIONS]
        command += ["--rollouts", str(rollouts), "--concurrency", str(concurrency)]
        kept = []
        for ending, exit_code, to_end in ((signal.SIGKILL, -9, 5), (signal.SIGINT, 130, 4)):
            allowance.release(to_end + 1)
            # An episode makes one request, and a new one begins whenever another has ended.
            requests = len(server.requests) + concurrency + to_end
            with subprocess.Popen(command, cwd=tmp_path) as process:
                try:
                    wait_for(lambda: len(server.requests) >= requests, 300)  # noqa: B023
                    if ending == signal.SIGINT:
                        with pytest.raises(api.InputError, match="going on in another process"):
                            resume()
                finally:
                    process.send_signal(ending)
            assert process.returncode == exit_code
            earlier, kept = kept, recorded()
            assert set(earlier) <= set(kept) and len(earlier) + to_end <= len(kept) < 2 * rollouts
        allowance.release(2 * rollouts)
        resume()
        asked = len(server.requests)
        assert (resume().missing, len(server.requests)) == (0, asked)
    stored = "select episode_id, task, rollout, reward from episodes where run = 'long'"
    rows = api.query(stored, db=db).rows
    assert set(kept) <= set(rows) and all(reward == 0 for *_, reward in rows)
    assert Counter((task, number) for _, task, number, _ in rows) == Counter(
        itertools.product(TWO_TASKS, range(1, rollouts + 1))
    )
    assert api.query("from grades anti join episodes using (grade_id)", db=db).rows == []
