"""`surfcast eval --env cyclone`, against a model on loopback."""

import json

import pytest

import surfcast as api
from surfcast.cli import cli
from surfcast.episode.desk import DeskEnvironment
from surfcast.rollout import ChatModel, ScriptedAgent, evaluate, read_trajectory, render_html
from tests.cyclone.solver import solve
from tests.episode.support import endpoint

TYPES = ["eta_landfall", "track_error"]


def answer(request):
    prompt = request["messages"][-1]["content"]
    if request["model"] == "half" and "their mean" in prompt:
        return {"role": "assistant", "content": "I cannot say."}
    return {"role": "assistant", "content": solve(prompt), "reasoning_content": '{"answer": 1}'}


@pytest.mark.slow
def test_models_are_ranked_and_compared(empty_db, tmp_path, capsys):
    desk = DeskEnvironment(empty_db, task_types=TYPES, n_per_type=1, rules="v2")
    with endpoint(answer) as server:
        evaluate(desk, ChatModel("half", server.url), split="train")
        options = f"eval --env cyclone --model whole --base-url {server.url} --n-per-type 1 --json "
        options += f"--rules v2 --task-type {TYPES[0]} --task-type {TYPES[1]} --rollouts 2 --name r"
        cli.main(
            [*options.split(), "--db", str(empty_db), "-o", str(tmp_path)], standalone_mode=False
        )
    assert json.loads(capsys.readouterr().out)["missing"] == 0
    assert [(len(sent["messages"]), "tools" in sent) for sent in server.requests] == [
        (2, False)
    ] * 6
    columns = "rank, model, episodes, mean_reward, environment, rules, software"
    assert api.query(f"select {columns} from model_leaderboard", db=empty_db).rows == [
        (1, "whole", 4, 1, "cyclone", "v2", None),
        (2, "half", 2, 0.5, "cyclone", "v2", None),
    ]
    one_task = ["leaderboard", "--task", desk.tasks("train")[0], "--db", str(empty_db)]
    cli.main(one_task, standalone_mode=False)
    assert f"Models on {one_task[2]}: synthetic data, cyclone desk" in capsys.readouterr().out
    assert api.compare_models("whole", "half", db=empty_db).to_dicts()[0]["difference"] == 0.5
    page = api.write_model_report(["whole", "half"], tmp_path / "page.html", db=empty_db)
    assert "cyclone desk" in page.read_text() and "none guidance" not in page.read_text()
    page = render_html(read_trajectory(next((tmp_path / "r").iterdir())))
    assert "reasoning grounding" in page and "forecast skill" not in page

    api.prune(empty_db, model="whole", delete=True)
    scores = "select model, scores.reward from cyclone.scores as scores "
    scores += "left join episodes on episode_id = scores.grade_id order by all"
    assert api.query(scores, db=empty_db).rows == [("half", 0), ("half", 1)]


def down_for_one_sample(request):
    return (500, "down") if "their mean" in str(request) else answer(request)


@pytest.mark.slow
def test_an_evaluation_resumes_after_an_outage(empty_db):
    desk = DeskEnvironment(empty_db, task_types=TYPES, n_per_type=1)
    with endpoint(down_for_one_sample) as server:
        run = evaluate(desk, ChatModel("m", server.url, retries=0), split="test", name="run")
    assert (run.missing, run.standings[0]["left_out"]) == (1, 1)
    with endpoint(answer) as server:
        run = evaluate(desk, ChatModel("m", server.url), split="test", name="run")
    assert (run.missing, len(server.requests), run.standings[0]["mean_reward"]) == (0, 1, 1)
    assert desk.tasks("test") == [f"test_{name}-test20260928-0000" for name in TYPES]


def test_the_scripted_agent_guesses_in_good_form(empty_db):
    desk = DeskEnvironment(
        empty_db, task_types=["advisory_decision", TYPES[0]], n_per_type=1, published=True
    )
    evaluate(desk, ScriptedAgent(), split="train")
    parts = "select format_compliance, unit_accuracy, reasoning_grounding from cyclone.scores"
    assert api.query(parts, db=empty_db).rows == [(1, 1, 0)] * 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--env cyclone --mixed 2", "--mixed does not go with --env cyclone"),
        ("--split train --difficulty hard", "--difficulty does not go with --env surf"),
        ("--env cyclone --rules v9", "no rules 'v9'"),
    ],
)
def test_mistakes_are_explained_before_any_archive_is_made(tmp_path, monkeypatch, options, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(api.InputError, match=words):
        cli.main(["eval", "--model", "scripted", *options.split()], standalone_mode=False)
    assert not list(tmp_path.iterdir())
