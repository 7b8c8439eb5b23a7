"""`surfcast serve`, and the real openreward client, on loopback."""

import asyncio
import hmac
import json
import secrets
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from types import SimpleNamespace

import httpx
import pytest

from surfcast import GraderError, InputError, SurfCastError, query
from surfcast.cyclone.api import CycloneEnvironment
from surfcast.episode import TOOLS, End, SurfEnvironment
from surfcast.rollout import ChatModel, remote_episode, rollout
from tests.cyclone.solver import solve
from tests.episode.support import (
    MISHAP_TASKS,
    MISHAP_TURNS,
    TASK,
    WORLD,
    add_world,
    assert_mishaps_ended_alike,
    endpoint,
    known_grades,
    mishaps,
    run_command,
    running,
    scripted,
    scripted_reward,
    submitting,
    wait_for,
)

pytestmark = [
    pytest.mark.frameworks,
    pytest.mark.skipif(not find_spec("openreward"), reason="needs openreward"),
]


@contextmanager
def serving(folder, variables, *options):
    (folder / "tmp").mkdir()
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [sys.executable, "-m", "surfcast", "serve", "--port", "0", *map(str, options)],
            cwd=folder,
            env={**variables, "TMPDIR": str(folder / "tmp")},
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), (folder / "log").read_text()
            yield SimpleNamespace(
                url=url,
                folder=folder,
                process=process,
                log=(folder / "log").read_text,
                episodes=lambda: list(folder.glob("tmp/*/episode-*")),
            )
        finally:
            process.terminate()
    wait_for(lambda: not any((folder / "tmp").iterdir()))


@pytest.fixture(scope="module")
def server(db, offline, tmp_path_factory):
    options = ["--db", db, "--published", "--world-key", WORLD.key]
    with serving(tmp_path_factory.mktemp("server"), offline, *options) as started:
        yield started
    assert started.process.returncode == 0


@pytest.fixture
def client(server, monkeypatch):
    from openreward import OpenReward

    monkeypatch.setenv("OPENREWARD_DISABLE_UPDATE_CHECK", "1")
    monkeypatch.setenv("NO_PROXY", "*")
    for name in ("URL", "API_URL", "SESSION_URL"):
        monkeypatch.setenv(f"OPENREWARD_{name}", server.url)
    with OpenReward(api_key="none") as opened:
        yield opened


@pytest.fixture(scope="module")
def graded(built_once):
    """The source, the task and the reward of two programs on two tasks, by `surfcast grade`."""
    known = list(known_grades(built_once).values())
    assert len({each.reward for each in known}) >= 3
    return known


@pytest.mark.parametrize(
    "options",
    ["--only cyclone --practice 1", "--only cyclone --max-turns 1", "--only surfcast --seed 1"],
)
def test_an_option_of_an_environment_that_is_not_served_is_refused(options):
    only, name, option, _ = options.split()
    with pytest.raises(InputError, match=f"{option} does not go with {only} {name}"):
        run_command("serve", "--port", 0, *options.split())


def test_it_warns_of_a_guessable_seed(server):
    assert "guessable seed" in server.log()


def test_the_tools_take_the_arguments_of_the_cli_toolset(client):
    from openreward.toolsets import cli

    served = {
        tool.name: tool.input_schema for tool in client.environments.get("surfcast").list_tools()
    }
    assert set(served) == {tool.name for tool in TOOLS}
    for name in set(served) - {"submit"}:
        model = getattr(cli, getattr(cli.CLIToolset, name).__annotations__["params"])
        theirs = model.model_json_schema()
        assert set(served[name]["properties"]) == set(theirs["properties"])
        assert set(served[name].get("required", ())) == set(theirs.get("required", ()))


def test_the_real_client_earns_what_surfcast_grade_gives(client, server, built_once, db, tmp_path):
    environment = client.environments.get("surfcast")
    assert environment.list_splits() == ["train", "test"]
    tasks = {task.task_spec["id"]: task for task in environment.list_tasks("train")}
    assert all(task.task_spec == {"id": name} for name, task in tasks.items())
    with environment.session(tasks[TASK]) as session:
        messages = [{"role": "user", "content": session.get_prompt()[0].text}]
        outputs = []
        while not (outputs and outputs[-1].finished):
            messages.append(scripted({"messages": messages}))
            for tool_call in messages[-1]["tool_calls"]:
                call = tool_call["function"]
                outputs.append(session.call_tool(call["name"], json.loads(call["arguments"])))
    condition = f"grade_id = '{outputs[-1].metadata['grade_id']}'"
    expected = scripted_reward(built_once, db, condition, tmp_path)
    assert [output.reward for output in outputs] == [None] * 9 + [expected]
    assert server.episodes() == []


def test_a_rollout_against_the_server_earns_the_same(server, run, graded, tmp_path):
    source, task, reward = graded[0]
    with endpoint(lambda request: submitting(source)) as model:
        options = ["--model", "m", "--base-url", model.url, "--server", server.url, "-o", "t.jsonl"]
        run(sys.executable, "-m", "surfcast", "rollout", task, *options)
    end = json.loads((tmp_path / "t.jsonl").read_text().splitlines()[-1])
    assert end["outcome"]["reward"] == reward
    assert server.episodes() == []


def test_mishaps_end_as_under_any_driver(server, db):
    with endpoint(mishaps) as model:
        for task in MISHAP_TASKS:
            with suppress(SurfCastError), remote_episode(server.url, task, run="bad") as episode:
                rollout(
                    episode, ChatModel("far", model.url, retries=1), None, max_turns=MISHAP_TURNS
                )
    assert_mishaps_ended_alike(db, "bad", model.requests)
    assert query("select distinct model from episodes where run = 'bad'", db=db).rows == [("far",)]


def assert_nothing_outlives(server, episode, ending):
    marker = f"300.{secrets.randbelow(10**9)}"
    with ThreadPoolExecutor() as pool:
        pool.submit(episode.call, "bash", {"command": f"sleep {marker}"})
        wait_for(lambda: running(marker))
        server.process.send_signal(ending)
        server.process.wait(timeout=60)
        wait_for(lambda: not running(marker))


def test_plain_clients_are_recorded_under_the_names_given_and_nothing_outlives_the_server(
    db, offline, tmp_path
):
    options = ["--only", "surfcast", "--model", "house", "--name", "plain", "--max-turns", 7]
    with serving(tmp_path, offline, "--db", db, *options, "--practice", 1) as server:
        listed = httpx.post(f"{server.url}/surfcast/tasks", json={"split": "test"}, trust_env=False)
        assert listed.json()["tasks"][0] == {"id": "test_wild_0"}
        specs = [{"model": "gone"}, {"model": "honest", "notes_key": "k"}, {}]
        for spec in specs:
            headers = {"X-Session-ID": secrets.token_hex()}
            with httpx.Client(base_url=server.url, headers=headers, trust_env=False) as http:
                http.post("/create", json={"task_spec": {"id": TASK, **spec}})
                assert "You have 7 turns." in http.get("/surfcast/prompt", timeout=60).text
                assert "backtest" in http.get("/surfcast/tools").text
                assert http.post("/surfcast/notes/guess", json={}).status_code == 404
                if "notes_key" in spec:
                    http.post("/surfcast/notes/k", json={"event": "end", "reason": "turn_limit"})
                if spec:
                    http.post("/delete", timeout=60)
        with remote_episode(server.url, TASK, run="another") as episode:
            assert_nothing_outlives(server, episode, signal.SIGTERM)
    recorded = "select model, reason, reward, turns, driver from episodes where run = 'plain'"
    assert sorted(query(recorded, db=db).rows) == [
        ("gone", "interrupted", None, None, "server"),
        ("honest", "turn_limit", 0, None, "server"),
        ("house", "interrupted", None, None, "server"),
    ]


def test_a_world_can_be_named(server, built_once, db):
    add_world(built_once, db)
    with remote_episode(server.url, WORLD.name) as episode:
        episode.call("write", {"file_path": "forecast.py", "content": ""})
        outcome = episode.call("submit").outcome
    assert "records may have faults" in episode.prompt and len(outcome.checks) == 14
    assert query("select grade_id from grade_worlds", db=db).rows == [(outcome.grade_id,)]


def test_long_text_crosses_the_wire_unchanged(server):
    text = "  ʻa  b " * 3000
    with remote_episode(server.url, TASK) as episode:
        episode.call("write", {"file_path": "a", "content": text * 20})
        assert episode.call("bash", {"command": "head -c 27000 a"}).text == f"{text}\n(exit 0)"
        assert episode.call("read", {"file_path": "absent"}).is_error


def test_sixteen_episodes_at_once_each_earn_their_own_reward(server, db, graded):
    # Each program is submitted on each task, and one of them twice. The rest have no program.
    plays = [*graded, graded[0]] + [(None, TASK, 0)] * 11
    everyone = threading.Barrier(16)

    def play(source, task):
        with remote_episode(server.url, task) as episode:
            if source:
                episode.call("write", {"file_path": "forecast.py", "content": source})
            everyone.wait(timeout=300)
            return episode.call("submit").outcome

    sources, tasks, rewards = zip(*plays, strict=True)
    with ThreadPoolExecutor(16) as pool:
        outcomes = list(pool.map(play, sources, tasks))
    assert tuple(outcome.reward for outcome in outcomes) == rewards
    recorded = {row[0] for row in query("select grade_id from grades", db=db).rows}
    assert len({outcome.grade_id for outcome in outcomes} & recorded) == 5


@pytest.mark.parametrize("spec", [{}, {"id": 3}, {"id": TASK, "issue_times": ["2023-12-20"]}])
def test_a_spec_holds_only_an_id(server, spec):
    with httpx.Client(headers={"X-Session-ID": secrets.token_hex()}, trust_env=False) as http:
        response = http.post(f"{server.url}/create", json={"task_spec": spec})
    assert response.status_code == 400 and "only its id" in response.text


def test_an_invented_task_is_refused(server):
    with pytest.raises(InputError, match="no task"), remote_episode(server.url, "../ehukai"):
        pass


def test_a_fault_of_the_grader_reaches_the_client_as_an_error(server, db):
    with remote_episode(server.url, TASK) as episode:
        episode.call("write", {"file_path": "forecast.py", "content": ""})
        away = db.rename(db.with_name("away"))
        try:
            with pytest.raises(GraderError, match="no reward") as raised:
                episode.call("submit")
        finally:
            away.rename(db)
    assert db.name not in str(raised.value) and db.name in server.log()


def test_an_abandoned_episode_is_removed(db, unprepared):
    from surfcast.adapters import ors

    async def abandon(environment):
        server = ors.make_server([ors.surf_class(environment)])
        options = {"base_url": "http://127.0.0.1", "headers": {"X-Session-ID": "gone"}}
        async with (
            server.app.router.lifespan_context(server.app),
            httpx.AsyncClient(transport=httpx.ASGITransport(server.app), **options) as http,
        ):
            await http.post("/create", json={"task_spec": {"id": TASK, "run": "expired"}})
            assert (await http.get("/surfcast/prompt")).is_success
            [folder] = environment._folder.glob("episode-*")
            server._last_ping["gone"] = time.monotonic() - 15 * 60
            await asyncio.to_thread(wait_for, lambda: not folder.exists())

    with SurfEnvironment(db) as environment:
        asyncio.run(abandon(environment))
    assert query("select reward from episodes where run = 'expired'", db=db).rows == [(None,)]


def test_the_cyclone_desk_scores_a_plain_reply(client):
    environment = client.environments.get("surfcast", variant="cyclone")
    train, test = (environment.list_tasks(split) for split in ("train", "test"))
    assert len({json.dumps(task.task_spec) for task in train + test}) == 2 * 56
    desk = CycloneEnvironment()
    for task, fence, reward in [(train[0], "", 1), (train[20], "```", 0.95)]:
        sample = desk.sample(task.task_spec["id"])
        with environment.session(task) as session:
            assert session.get_messages(format="openai") == sample.as_row()["prompt"]
            assert session.list_tools() == []
            output = session.call_terminal_tool(f"{fence}\n{solve(sample.user_prompt)}\n{fence}")
        assert output.finished and output.reward == pytest.approx(reward)


@pytest.fixture(scope="module")
def desk_server(offline, tmp_path_factory):
    """With nothing on its PATH, it cannot find bubblewrap."""
    options = ["--only", "cyclone", "--allow-host", "proxy.test", "--n-per-type", 1]
    with serving(tmp_path_factory.mktemp("desk"), offline | {"PATH": ""}, *options) as started:
        yield started


def test_the_cyclone_desk_alone_needs_no_archive_and_has_its_newest_rules(desk_server):
    sample_id = "eta_landfall-20260928-0000"
    # It is well formed and far off, which the published rules pay for and the newest do not.
    guess = '{"answer": 9999, "unit": "hours", "reasoning": "This is only a guess, with no work."}'
    headers = {"X-Session-ID": "1"}
    with httpx.Client(
        base_url=desk_server.url, headers=headers, trust_env=False, timeout=60
    ) as http:
        assert http.get("/list_environments").json() == ["cyclone"]
        http.post("/create", json={"task_spec": {"id": sample_id}})
        scored = http.post("/cyclone/call", json={"name": "answer", "input": {"response": guess}})
    assert "Reward 0.000." in scored.text


def test_the_desks_episodes_are_recorded(offline, tmp_path):
    options = ["--only", "cyclone", "--difficulty", "expert", "--n-per-type", 1, "--name", "r"]
    samples = CycloneEnvironment(difficulty="expert", n_per_type=1).samples
    sessions = [({}, samples[0]), ({"model": "m", "run": "own"}, samples[1]), ({}, samples[2])]
    with serving(tmp_path, offline, *options) as server:
        for number, (names, sample) in enumerate(sessions):
            headers = {"X-Session-ID": str(number)}
            with httpx.Client(
                base_url=server.url, headers=headers, trust_env=False, timeout=60
            ) as http:
                http.post("/create", json={"task_spec": {"id": sample.sample_id, **names}})
                # The last client leaves without a reply.
                if number < 2:
                    response = json.dumps({"answer": json.loads(sample.answer)["value"]})
                    call = {"name": "answer", "input": {"response": response}}
                    assert "Reward 1.000." in http.post("/cyclone/call", json=call).text
                http.post("/delete")
    assert not list(tmp_path.glob("*.pending/*"))
    recorded = """
        select model, run, driver, reason, episodes.reward, scores.reward
        from episodes left join cyclone.scores as scores on episode_id = scores.grade_id
        order by episode_id
    """
    assert query(recorded, db=tmp_path / "surfcast-cyclone.duckdb").rows == [
        ("served", "r", "server", "submitted", 1, 1),
        ("m", "own", "server", "submitted", 1, 1),
        ("served", "r", "server", "interrupted", None, None),
    ]


def test_a_web_page_cannot_drive_the_server(desk_server):
    cases = [
        ({}, 200),
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "proxy.test"}, 200),
        ({"Origin": desk_server.url}, 200),
        ({"Host": "page.test"}, 400),
        ({"Host": "page.test", "Origin": "http://page.test"}, 400),
        ({"Origin": "http://page.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ]
    for headers, status in cases:
        response = httpx.post(f"{desk_server.url}/create_session", headers=headers, trust_env=False)
        assert response.status_code == status, headers


def test_past_its_cap_it_asks_clients_to_wait_and_nothing_outlives_a_kill(
    db, offline, graded, tmp_path
):
    source, task, reward = graded[0]
    options = ["--only", "surfcast", "--max-sessions", 1, "--world-key", "shared"]
    with serving(tmp_path, offline, "--db", db, *options, "--grade-unsubmitted") as server:
        fingerprint = hmac.digest(b"shared", b"family", "sha256")[:6].hex()
        assert f"key {fingerprint}" in server.log()

        def second_client():
            with remote_episode(server.url, task) as episode:
                episode.call("write", {"file_path": "forecast.py", "content": source})
                return episode.settle(End(reason="turn_limit"))

        with ThreadPoolExecutor(1) as pool:
            with remote_episode(server.url, TASK):
                waiting = pool.submit(second_client)
                refused = httpx.post(
                    f"{server.url}/create",
                    json={"task_spec": {"id": TASK}},
                    headers={"X-Session-ID": "third"},
                    trust_env=False,
                )
                assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
                assert len(server.episodes()) == 1 and not waiting.done()
            assert waiting.result().reward == reward > 0
        with remote_episode(server.url, task) as episode:
            assert_nothing_outlives(server, episode, signal.SIGKILL)
