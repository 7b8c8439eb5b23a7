"""verifiers' own runner, with the scripted agent on loopback."""

import json
import sys
import threading
from pathlib import Path

import pytest

from surfcast import query, tasks
from tests.episode.support import (
    MISHAP_TASKS,
    MISHAP_TURNS,
    OVERFLOW,
    TASK,
    VERIFIERS_VERSION,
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
)

pytestmark = [
    pytest.mark.frameworks,
    pytest.mark.skipif(VERIFIERS_VERSION < (0, 4), reason="needs verifiers 0.4"),
]


def listing_for_ever(request):
    message = calling("ls")
    message["tool_calls"][0]["id"] = str(len(request["messages"]))
    return message


def test_mixed_tasks_and_rules_can_be_chosen(db):
    from surfcast.adapters.taskset import SurfConfig, SurfTaskset

    [task] = SurfTaskset(SurfConfig(id="surfcast", db=db, mixed=1, rules="v2")).load()
    assert (task.key, task.data.settings["rules"]) == ("train_mixed_0", "v2")
    assert "`recent`" in task.data.prompt and "`corrected`" not in task.data.prompt
    worlds = SurfTaskset(SurfConfig(id="surfcast", db=db, mixed=2, level="hard")).load()
    assert [world.key for world in worlds] == ["train_hard_0", "train_hard_1"]


def test_the_default_is_worlds(db):
    from surfcast.adapters.taskset import SurfConfig, SurfTaskset

    assert next(SurfTaskset(SurfConfig(id="surfcast", db=db)).load()).key == "train_wild_0"
    published = SurfTaskset(SurfConfig(id="surfcast", db=db, published=True)).load()
    assert TASK in [task.key for task in published]


@pytest.fixture
def evaluate(run, db, tmp_path):
    """Gives the requests that the endpoint had, and each task's trace."""

    def vf_eval(answer, names, more):
        with endpoint(answer) as model:
            options = (
                f"surfcast --no-push --no-rich --model scripted --client.base-url {model.url} "
                f"--client.api-key-var SCRIPTED_API_KEY --env.agent.runtime.type subprocess {more}"
            )
            chosen = ["--env.taskset.db", db, "--env.taskset.tasks", *names]
            run(Path(sys.executable).with_name("vf-eval"), *options.split(), *chosen)
        [path] = tmp_path.glob("outputs/*/traces.jsonl")
        traces = (
            trace for line in path.read_text().splitlines() for trace in json.loads(line)["traces"]
        )
        return model.requests, {trace["task"]["key"]: trace for trace in traces}

    return vf_eval


def test_mishaps_end_as_under_any_driver(evaluate, db):
    options = f"--env.agent.max-turns {MISHAP_TURNS} --env.taskset.run bad --env.taskset.retries 1"
    requests, traces = evaluate(mishaps, MISHAP_TASKS, options)
    assert_mishaps_ended_alike(db, "bad", requests)
    rewards = [traces[task]["rewards"].get("reward", {}).get("score") for task in MISHAP_TASKS]
    assert rewards == [None, 0, 0, 0]


def test_a_time_out_earns_no_reward_in_the_trace_or_the_archive(evaluate, db):
    def never(request):
        threading.Event().wait(120)

    _, traces = evaluate(never, [TASK], "--env.taskset.run late --env.agent.timeout.rollout 10")
    assert not (traces[TASK]["ok"] or traces[TASK]["rewards"].get("reward"))
    assert "time limit" in str(traces[TASK]["errors"])
    recorded = query("select task, reason, reward from episodes where run = 'late'", db=db)
    assert recorded.rows == [(TASK, "interrupted", None)]


def test_a_limit_of_verifiers_own_counts_zero_and_a_bad_set_up_nothing(
    evaluate, built_once, db, tmp_path
):
    """It also sets the limits and a world key, since each start of verifiers takes seconds."""

    def answer(request):
        is_world = "## This ocean" in request["messages"][0]["content"]
        return listing_for_ever(request) if is_world else refusal(OVERFLOW)

    add_world(built_once, db)
    key = WORLD.key
    options = (
        "--env.agent.max-total-tokens 5 --env.taskset.model-name step-9 --env.taskset.practice 1 "
        f'--env.taskset.world-key {key} --env.taskset.run-limits {{"run_seconds":5}}'
    )
    [request, _], traces = evaluate(answer, [WORLD.name, TASK], options)
    assert "5 s of CPU time" in request["messages"][0]["content"] and len(request["tools"]) == 11
    assert files_that_hold(tmp_path, key) == []

    assert traces[WORLD.name]["rewards"]["reward"]["score"] == 0
    assert not (traces[TASK]["ok"] or traces[TASK]["rewards"].get("reward"))
    assert "Lower --sampling.max-tokens" in str(traces[TASK]["errors"])
    columns = "reason, reward, driver, data_digest"
    recorded = query(f"select {columns} from episodes where model = 'step-9'", db=db)
    assert recorded.rows == [("unsubmitted", 0, "verifiers", WORLD.family)]


def test_rewards_of_a_good_and_a_troubled_episode(evaluate, built_once, db, tmp_path):
    troubled_task, troubled = "train_sandy-beach_q1", TroubledEndpoint()

    def answer(request):
        return scripted(request) if is_about("ehukai", request) else troubled(request)

    options = "--env.agent.max-turns 6 --env.taskset.run good"
    requests, traces = evaluate(answer, [TASK, troubled_task], options)
    assert all(len(request["tools"]) == 10 for request in requests)
    assert len(requests) == 5 + 5
    troubled.assert_judged_rightly(
        db,
        f"run = 'good' and task = '{troubled_task}'",
        [request for request in requests if is_about("sandy-beach", request)],
    )

    expected = scripted_reward(built_once, db, "run = 'good'", tmp_path)
    rewards = {name: trace["rewards"]["reward"]["score"] for name, trace in traces.items()}
    assert rewards == {TASK: expected, troubled_task: 0}
    recorded = query("select task, reward from episodes where run = 'good'", db=db)
    assert dict(recorded.rows) == rewards
    assert traces[TASK]["metrics"]["software"] == 1
    [drawn] = (task for task in tasks(db, split="train") if task.name == TASK)
    seen = str([traces[TASK]["task"], traces[TASK]["info"]])
    assert not any(word in seen for word in secrets_of(drawn))
