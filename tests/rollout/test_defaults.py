"""What episodes are played on, and what is recorded of them, when nothing is asked for."""

import logging
import shutil

import pytest

import surfcast as api
from surfcast import archive
from surfcast.episode import SurfEnvironment, prompts
from surfcast.episode.desk import DeskEnvironment
from surfcast.episode.options import settings_among
from surfcast.rollout import ChatModel, ScriptedAgent, evaluate
from surfcast.rollout.commands import playing
from surfcast.rollout.player import Player
from surfcast.sandbox.template import Template
from tests.analysis.episodes import add_episodes
from tests.episode.support import (
    OVERFLOW,
    TASK,
    WORLD,
    TroubledEndpoint,
    add_world,
    calling,
    completion,
    endpoint,
    files_that_hold,
    needs_sandbox,
    refusal,
    run_command,
    submitting,
)
from tests.support import ROOT

ONE_SAMPLE = ["--env", "cyclone", "--task-type", "eta_landfall", "--n-per-type", "1"]


def test_a_split_is_of_worlds_under_v3_unless_the_published_tasks_are_asked_for(db):
    worlds = prompts(db=db)
    assert list(worlds) == [f"train_wild_{number}" for number in range(16)]
    assert "forecast_credit" in worlds["train_wild_0"]
    assert "forecast_credit" not in prompts(db=db, published=True)[TASK]
    assert list(prompts(db=db, mixed=1)) == ["train_mixed_0"]


@pytest.mark.parametrize(
    ("options", "first"),
    [("", "train_wild_0"), ("--difficulty 0.9", "train_wild90_0"), ("--mixed 1", "train_mixed_0")],
)
def test_eval_opens_the_environment_that_its_options_describe(db, monkeypatch, options, first):
    def name_the_first_task(**given):
        raise api.InputError(*settings_among(given).task_names(db, "train", limit=1))

    monkeypatch.setattr(playing, "open_environment", name_the_first_task)
    with pytest.raises(api.InputError, match=f"^{first}$"):
        run_command("eval", "--model", "scripted", "--db", db, *options.split())


@needs_sandbox
@pytest.mark.slow
def test_a_limit_above_16_is_met_in_python_as_in_the_command(environment, monkeypatch):
    asked = []
    monkeypatch.setattr(Player, "play", lambda self, slots, *_: asked.extend(slots))
    evaluate(environment, ScriptedAgent(), split="test", limit=20)
    assert asked == [(f"test_wild_{number}", 1) for number in range(20)]


def test_the_desk_has_its_newest_rules_unless_the_published_ones_are_asked_for(empty_db, tmp_path):
    options = ["--model", "scripted", *ONE_SAMPLE, "--db", empty_db, "-o", tmp_path]
    run_command("eval", *options, "--name", "default")
    run_command("eval", *options, "--name", "published", "--published")
    recorded = api.query("select run, rules from episodes order by run", db=empty_db).rows
    assert recorded == [("default", "v3"), ("published", "v1")]


def test_a_fault_of_the_set_up_stops_an_evaluation_at_once_and_records_nothing(empty_db):
    desk = DeskEnvironment(empty_db, task_types="eta_landfall", n_per_type=5)
    with (
        endpoint(lambda request: refusal(OVERFLOW)) as server,
        pytest.raises(api.InputError, match="Lower max_tokens in --sampling"),
    ):
        evaluate(desk, ChatModel("m", server.url), concurrency=1)
    assert len(server.requests) == 1 and api.model_leaderboard(empty_db).rows == []


def test_the_summary_and_the_leaderboard_show_reasoning_and_cut_offs(empty_db, tmp_path, capsys):
    counts = {"prompt_tokens": 100, "completion_tokens": 40, "total_tokens": 1140}
    answer = completion({"content": "So"}, "length", **counts, reasoning_tokens=1000)
    with endpoint(lambda request: answer) as server:
        options = ["--model", "m", "--base-url", server.url, "--rollouts", 2, "-o", tmp_path]
        run_command("eval", *options, *ONE_SAMPLE, "--db", empty_db)
    summary = capsys.readouterr().out
    run_command("leaderboard", "--db", empty_db)
    for printed in (summary, capsys.readouterr().out):
        assert ["m", "1140", "1000", "2"] in [line.split() for line in printed.splitlines()]
        assert "Raise max_tokens in --sampling" in printed


def test_the_upgrade_counts_the_cut_off_replies_of_earlier_episodes(empty_db):
    add_episodes(empty_db, "old", {"t0": [0]}, episode_id="e")
    migration = (ROOT / "migrations" / "0015_episode_tokens.sql").read_text()
    with archive.writing(empty_db) as connection:
        connection.execute(
            "insert into episode_turns by name select 'e' as episode_id, 1 as turn, 1 as seconds, "
            "unnest(['length', 'stop', 'length']) as finish_reason"
        )
        connection.execute(migration[migration.index("update episode_records") :])
    assert api.model_leaderboard(empty_db).to_dicts()[0]["cut_off_replies"] == 2


@needs_sandbox
@pytest.mark.slow
def test_eval_and_rollout_play_a_world_and_never_show_its_key_or_its_mishaps(
    built_once, empty_db, tmp_path, monkeypatch, capfd, caplog, unprepared
):
    add_world(built_once, empty_db)
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    caplog.set_level(logging.INFO, "surfcast")
    # The first has its program graded, and the second submits none.
    answers = iter([submitting(""), calling("submit")])
    with endpoint(lambda request: next(answers)) as server:
        options = ["--model", "m", "--base-url", server.url, "--world-key", WORLD.key]
        for command in (["eval", "--limit", 1, "--json"], ["rollout"]):
            run_command(*command, *options, "--db", empty_db)
    printed = "".join(capfd.readouterr()) + caplog.text
    assert "train_wild_0" in printed and WORLD.key not in printed
    assert len(WORLD.mishaps) > 1
    for secret in (WORLD.key, *WORLD.mishaps):
        assert secret not in str(server.requests) and not files_that_hold(folder, secret)
    recorded = api.query("select task, rules, reason, mishaps from episodes", db=empty_db).rows
    assert recorded == [("train_wild_0", "v3", "submitted", list(WORLD.mishaps))] * 2


@needs_sandbox
@pytest.mark.slow
def test_a_troubled_endpoint_is_judged_as_under_any_driver(environment, db, unprepared):
    answer = TroubledEndpoint()
    with endpoint(answer) as server:
        evaluate(environment, ChatModel("m", server.url), tasks=TASK, name="troubled")
    answer.assert_judged_rightly(db, "run = 'troubled'", server.requests)
    with endpoint(lambda request: refusal(OVERFLOW)) as server, pytest.raises(api.InputError):
        evaluate(environment, ChatModel("m", server.url), tasks=TASK, name="unfit")
    assert api.model_leaderboard(db, run="unfit").rows == []


@needs_sandbox
@pytest.mark.slow
def test_an_evaluation_that_cannot_be_resumed_is_refused_before_any_export(db, tmp_path, caplog):
    caplog.set_level(logging.INFO, "surfcast")
    add_episodes(db, "earlier", {"t0": [0]})
    options = ["--model", "scripted", "--mixed", 1, "--name", "earlier-run", "--db", db]
    with pytest.raises(api.InputError, match=r"began with model 'earlier'.*Resume it as it began"):
        run_command("eval", *options, "-o", tmp_path)
    assert "Exporting" not in caplog.text


@needs_sandbox
def test_no_option_lets_an_episode_go_without_isolation(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SURFCAST_REQUIRE_ISOLATION", "0")
    monkeypatch.setattr(
        Template, "lacks", lambda self: {"landlock": "Landlock is off", "seccomp": ""}
    )
    monkeypatch.setattr("surfcast.sandbox.jail.missing", lambda folder: "this is not root")
    with pytest.raises(api.InputError, match="Landlock is off"):
        SurfEnvironment(options=api.RunOptions(require_isolation=False))
    for command in ("eval", "rollout"):
        with pytest.raises(api.InputError, match="Landlock is off"):
            run_command(command, "--model", "scripted")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_an_evaluation_that_was_graded_without_isolation_is_ranked_apart(tmp_path):
    db = shutil.copy(ROOT / "surfcast.duckdb.example", tmp_path / "own.duckdb")
    confined, unconfined = api.query("select grade_id from grades limit 2", db=db).rows
    change = f"update grade_records set isolation = 'audit' where grade_id = '{unconfined[0]}'"
    api.query(change, db=db, write=True)
    for model, (grade_id,) in {"confined": confined, "unconfined": unconfined}.items():
        add_episodes(db, model, {"t0": [0.9]}, grade_id=grade_id)
        add_episodes(db, model, {"t0": [0]})
    rows = api.model_leaderboard(db).to_dicts()
    assert sorted((row["model"], row["rank"], row["episodes"], row["limits"]) for row in rows) == [
        ("confined", 1, 2, "{}"),
        ("unconfined", 1, 2, '{"isolation": "audit"}'),
    ]
    assert rows[0]["board"] != rows[1]["board"]
