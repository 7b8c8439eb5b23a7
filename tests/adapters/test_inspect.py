"""Inspect's own runner, with models on loopback."""

import json
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

import pytest

from surfcast import model_leaderboard, query, tasks
from tests.episode.support import (
    MISHAP_TASKS,
    MISHAP_TURNS,
    OTHER_TASK,
    OVERFLOW,
    TASK,
    WORLD,
    TroubledEndpoint,
    add_world,
    assert_mishaps_ended_alike,
    calling,
    endpoint,
    files_that_hold,
    is_about,
    mishaps,
    refusal,
    scripted,
    scripted_reward,
    secrets_of,
    steady_and_flaky,
    submitting,
)

pytestmark = [
    pytest.mark.frameworks,
    pytest.mark.skipif(not find_spec("inspect_ai"), reason="needs inspect-ai"),
]


def test_mixed_tasks_and_rules_can_be_chosen(db):
    from surfcast.adapters.inspect_task import surf

    samples = surf(db=str(db), mixed=2).dataset
    assert [sample.id for sample in samples] == ["train_mixed_0", "train_mixed_1"]
    assert "forecast_credit" in samples[0].input
    assert "forecast_credit" in surf(db=str(db), tasks=TASK, rules="v3").dataset[0].input


def test_the_default_is_worlds(db):
    from surfcast.adapters.inspect_task import surf

    assert surf(db=str(db)).dataset[0].id == "train_wild_0"
    assert TASK in [sample.id for sample in surf(db=str(db), published=True).dataset]
    [world] = surf(db=str(db), split="test", level="easy", mixed=1).dataset
    assert world.id == "test_easy_0"


def test_a_world_is_played_under_a_shared_key_that_no_log_holds(
    run, offline, built_once, db, tmp_path
):
    """Inspect's command line reads this key as a number."""
    add_world(built_once, db)
    command = [Path(sys.executable).with_name("inspect"), "eval", "surfcast/surf", "--limit", 1]
    command += ["--model", "openai-api/scripted/steady", "--log-format", "json"]
    command += ["-T", f"db={db}", "-T", f"world_key={WORLD.key}", "-T", "run=keyed"]
    with endpoint(steady_and_flaky(tmp_path)) as model:
        # With the checkout on the path, Inspect would not take SurfCast for an installed package.
        places = {"PYTHONPATH": offline["HOME"], "XDG_DATA_HOME": str(tmp_path / "data")}
        run(*command, "--display", "none", SCRIPTED_BASE_URL=model.url, **places)
    [log] = files_that_hold(tmp_path / "logs", "train_wild_0")
    assert not files_that_hold(tmp_path, WORLD.key)
    [sample] = json.loads(log.read_text())["samples"]
    recorded = """
        select data_digest, world_id, grades.reward
        from episodes join grade_worlds using (grade_id) join grades using (grade_id)
        where run = 'keyed' and grades.software > 0
    """
    reward = sample["scores"]["reward"]["value"]
    assert query(recorded, db=db).rows == [(WORLD.family, WORLD.world_id, reward)]


def test_rewards_and_faults(evaluate, built_once, db, tmp_path):
    def answer(request):
        assert len(request["tools"]) == 10
        if is_about("ehukai", request):
            return scripted(request)
        if is_about("sandy-beach", request):
            return submitting("")
        if len(request["messages"]) > 1:
            return {"role": "assistant", "content": "Done."}
        failing = calling("bash", command="exit 3")
        failing["tool_calls"][0]["id"] = "1"
        return failing

    settings = {"db": db, "tasks": [TASK, OTHER_TASK, "train_sandy-beach_q1"], "run": "three"}
    evaluate(answer, ("m", settings, {"fail_on_error": False}))
    samples = evaluate.last_samples
    expected = scripted_reward(built_once, db, "run = 'three'", tmp_path)

    played = samples[TASK]
    assert played["scores"]["reward"]["value"] == expected
    [drawn] = (task for task in tasks(db, split="train") if task.name == TASK)
    seen = str([played["input"], played["messages"][-1], played["scores"], played["store"]])
    assert not any(word in seen for word in secrets_of(drawn))

    idle = samples["train_makaha_q1"]
    assert idle["scores"]["reward"]["value"] == 0
    assert idle["messages"][2]["error"]["message"] == "(exit 3)"
    assert [message["role"] for message in idle["messages"]].count("assistant") == 4

    broken = samples["train_sandy-beach_q1"]
    assert not broken["scores"] and "no reward" in broken["error"]["message"]
    assert "DATETIME" not in str(broken)

    recorded = "select task, reason, reward, turns from episodes where run = 'three'"
    assert sorted(query(recorded, db=db).rows) == [
        (TASK, "submitted", expected, 5),
        ("train_makaha_q1", "stalled", 0, 4),
        ("train_sandy-beach_q1", "error", None, 1),
    ]


# One process runs every evaluation, since it takes seconds to start Inspect and an environment.
# Its grader fails at Sandy Beach, with an error that names the task's issue times.
WORKER = """
import json, os, sys

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

import inspect_ai
from surfcast.adapters.inspect_task import surf
from surfcast.errors import LeakageError
from surfcast.grading.grader import Grader

def grade(self, submissions, backtest, *rest, real=Grader.grade):
    if backtest.task.spot == "sandy-beach":
        raise LeakageError(str(backtest.issue_times).upper())
    return real(self, submissions, backtest, *rest)

Grader.grade = grade
# Most episodes here submit nothing. The test of the command has its grade prepared as usual.
Grader.prepare = lambda self, backtest: None

for line in sys.stdin:
    url, model, settings, options = json.loads(line)
    name = f"openai-api/scripted/{model}"
    [log] = inspect_ai.eval(
        surf(**settings), model=name, model_base_url=url, display="none", **options
    )
    scored = log.results and log.results.scores and log.results.scores[0].scored_samples
    mean = log.results.scores[0].metrics["mean"].value if scored else None
    samples = {sample.id: sample.model_dump(mode="json") for sample in log.samples or ()}
    print(json.dumps([log.error.message if log.error else mean, samples]), file=answers, flush=True)
"""


@pytest.fixture(scope="module")
def evaluate(offline, tmp_path_factory):
    """Gives each model's mean reward, or else its error, and the requests that the endpoint had."""
    folder = tmp_path_factory.mktemp("inspect")
    (folder / "tmp").mkdir()

    def through_http(answer, *evaluations):
        means = {}
        with endpoint(answer) as server:
            for model, settings, options in evaluations:
                line = json.dumps([server.url, model, settings, options], default=str)
                print(line, file=worker.stdin, flush=True)
                means[model], through_http.last_samples = json.loads(worker.stdout.readline())
        return means, server.requests

    with subprocess.Popen(
        [sys.executable, "-c", WORKER],
        cwd=folder,
        env={**offline, "TMPDIR": str(folder / "tmp")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as worker:
        yield through_http
    assert worker.returncode == 0 and list(folder.glob("tmp/surfcast-*")) == []


def test_steady_ranks_above_flaky_with_inspects_own_means(evaluate, db, tmp_path):
    settings = {"db": db, "tasks": TASK, "run": "pair"}
    options = {"epochs": 2, "temperature": 0.5}
    both = [(name, settings | {"model_name": name}, options) for name in ("flaky", "steady")]
    means, _ = evaluate(steady_and_flaky(tmp_path), *both)
    rows = model_leaderboard(db, run="pair").to_dicts()
    ranked = [(row["rank"], row["model"], row["graded"]) for row in rows]
    assert ranked == [(1, "steady", 2), (2, "flaky", 1)]
    assert {row["model"]: row["mean_reward"] for row in rows} == pytest.approx(means)
    assert (rows[0]["mean_tokens"], rows[0]["samplings"]) == (10, ['{"temperature": 0.5}'])


def test_mishaps_end_as_under_any_driver(evaluate, db):
    settings = {"db": db, "tasks": MISHAP_TASKS, "max_turns": MISHAP_TURNS, "retries": 1}
    options = {"fail_on_error": False}
    _, requests = evaluate(mishaps, ("m", settings | {"run": "mishaps"}, options))
    assert_mishaps_ended_alike(db, "mishaps", requests)


def test_a_troubled_endpoint_is_judged_as_under_any_driver(evaluate, db):
    answer = TroubledEndpoint()
    means, requests = evaluate(answer, ("m", {"db": db, "tasks": TASK, "run": "troubled"}, {}))
    answer.assert_judged_rightly(db, "run = 'troubled'", requests)
    assert means == {"m": 0}


def test_an_outage_a_time_limit_and_a_bad_set_up_earn_no_reward(evaluate, db):
    never = threading.Event()

    def answer(request):
        if request["model"] == "slow":
            never.wait(60)
        return refusal(OVERFLOW) if request["model"] == "unfit" else refusal("Down.", 503)

    settings = {"db": db, "tasks": TASK, "run": "unlucky", "retries": 2}
    options = {"down": {}, "slow": {"time_limit": 4}, "unfit": {}}
    means, requests = evaluate(
        answer, *[(name, settings | {"model_name": name}, options[name]) for name in options]
    )
    assert "after 2 retries" in means["down"] and "Lower --max-tokens" in means["unfit"]
    assert means["slow"] is None
    assert [request["model"] for request in requests] == ["down"] * 3 + ["slow", "unfit"]
    recorded = query("select model, reason, reward from episodes where run = 'unlucky'", db=db)
    assert sorted(recorded.rows) == [("down", "error", None), ("slow", "interrupted", None)]


def test_the_limits_can_be_set_and_one_of_inspects_own_counts_zero(evaluate, db):
    settings = {"db": db, "tasks": ["train_sunset-beach_q1"], "run": "limited", "practice": 2}
    settings |= {"lean": True}
    settings |= {"run_limits": {"run_seconds": 5}, "shell_limits": {"max_seconds": 300}}
    means, [request, *_] = evaluate(mishaps, ("m", settings, {"message_limit": 4}))
    prompt = request["messages"][0]["content"]
    assert "5 s of CPU time" in prompt and "up to 300 s" in prompt and len(request["tools"]) == 11
    [row] = model_leaderboard(db, run="limited").to_dicts()
    assert (row["mean_reward"], row["reasons"], means["m"]) == (0, {"unsubmitted": 1}, 0)
    words = "select count(*), count(result) from episode_calls join episodes using (episode_id)"
    [(calls, results)] = query(f"{words} where run = 'limited'", db=db).rows
    assert calls > results == 0
    assert json.loads(row["limits"]) == {"run": {"run_seconds": 5}, "shell": {"max_seconds": 300}}
