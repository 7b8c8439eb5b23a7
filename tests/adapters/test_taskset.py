"""verifiers' own runner, with the scripted agent on loopback."""

import json
import sys
from pathlib import Path

import pytest

from surfcast import query, tasks
from tests.cyclone.test_verifiers import VERSION
from tests.episode.support import (
    MISHAP_TASKS,
    MISHAP_TURNS,
    TASK,
    assert_mishaps_ended_alike,
    calling,
    endpoint,
    mishaps,
    scripted,
    secrets_of,
)

pytestmark = [
    pytest.mark.frameworks,
    pytest.mark.skipif(VERSION < (0, 4), reason="needs verifiers 0.4"),
]


def answer(request):
    if "`ehukai`) on" in request["messages"][0]["content"]:
        return scripted(request)
    message = calling("ls")
    message["tool_calls"][0]["id"] = str(len(request["messages"]))
    return message


def test_mixed_tasks_and_rules_can_be_chosen(db):
    from surfcast.adapters.taskset import SurfConfig, SurfTaskset

    [task] = SurfTaskset(SurfConfig(id="surfcast", db=db, mixed=1, rules="v2")).load()
    assert (task.key, task.data.rules) == ("train_mixed_0", "v2")
    assert "`recent`" in task.data.prompt and "`corrected`" not in task.data.prompt
    worlds = SurfTaskset(SurfConfig(id="surfcast", db=db, mixed=2, level="hard")).load()
    assert [it.key for it in worlds] == ["train_hard_0", "train_hard_1"]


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
        traces = (it for line in path.read_text().splitlines() for it in json.loads(line)["traces"])
        return model.requests, {it["task"]["key"]: it for it in traces}

    return vf_eval


def test_mishaps_end_as_under_any_driver(evaluate, db):
    options = f"--env.agent.max-turns {MISHAP_TURNS} --env.taskset.run bad --env.taskset.retries 1"
    requests, traces = evaluate(mishaps, MISHAP_TASKS, options)
    assert_mishaps_ended_alike(db, "bad", requests)
    rewards = [traces[it]["rewards"].get("reward", {}).get("score") for it in MISHAP_TASKS]
    assert rewards == [None, 0, 0, 0]


def test_the_limits_can_be_set_and_one_of_verifiers_own_counts_zero(evaluate, db):
    options = (
        "--env.agent.max-total-tokens 5 --env.taskset.model-name step-9 --env.taskset.practice 1 "
        '--env.taskset.run-limits {"run_seconds":5}'
    )
    [request], traces = evaluate(answer, ["train_makaha_q1"], options)
    assert "5 s of CPU time" in request["messages"][0]["content"] and len(request["tools"]) == 11
    assert traces["train_makaha_q1"]["rewards"]["reward"]["score"] == 0
    recorded = query("select reason, reward, driver from episodes where model = 'step-9'", db=db)
    assert recorded.rows == [("unsubmitted", 0, "verifiers")]


def test_rewards(evaluate, db, scripted_reward):
    options = "--env.agent.max-turns 6 --env.taskset.run good"
    requests, traces = evaluate(answer, [TASK, "train_makaha_q1"], options)
    assert all(len(request["tools"]) == 10 for request in requests)
    assert len(requests) == 5 + 6
    rewards = {name: trace["rewards"]["reward"]["score"] for name, trace in traces.items()}
    assert rewards == {TASK: scripted_reward, "train_makaha_q1": 0}
    assert (
        dict(query("select task, reward from episodes where run = 'good'", db=db).rows) == rewards
    )
    assert traces[TASK]["metrics"]["software"] == 1
    [drawn] = (it for it in tasks(db, split="train") if it.name == TASK)
    seen = str([traces[TASK]["task"], traces[TASK]["info"]])
    assert not any(word in seen for word in secrets_of(drawn))
