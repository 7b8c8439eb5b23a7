"""These start a private Ray instance on loopback."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from surfcast.contract import Limits
from surfcast.errors import InputError
from surfcast.sandbox import Job, RunOptions, snapshot
from surfcast.sandbox.ray_connection import _join, connected

pytestmark = pytest.mark.ray

LIMITS = Limits(run_seconds=1.5, timeouts=1)
PROGRAM = """
    import pathlib, socket, sys, time, helper
    folder, action = pathlib.Path(sys.argv[1]), sys.argv[2]
    print(helper.VALUE, folder.name, (folder / "given.txt").read_text(), hash("surf"), flush=True)
    if action == "fail":
        sys.exit(3)
    if action == "socket":
        try: socket.socket()
        except OSError: pass
    else:
        time.sleep(float(action))
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def cluster(open_bare, home, tmp_path_factory):
    pytest.importorskip("ray")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.setenv("HOME", str(home))
        # As if this were `uv run surfcast ...`, in a folder that holds an archive.
        patch.chdir(tmp_path_factory.mktemp("work"))
        Path("surfcast.duckdb").write_text("truth")
        patch.setattr(
            "ray._private.runtime_env.uv_runtime_env_hook._get_uv_run_cmdline",
            lambda: ["uv", "run", "surfcast"],
        )
        with ExitStack() as first_user:
            # The third core is for a grader that joins.
            first_user.enter_context(connected(cores=3))
            with open_bare(executor="ray", limits=LIMITS) as executor:
                # The instance must outlast the block that started it.
                first_user.close()
                yield executor


@pytest.fixture(scope="module")
def local(open_bare):
    with open_bare(limits=LIMITS) as executor:
        yield executor


@pytest.fixture
def results(run_all):
    def get(executor, actions, **options):
        ended = run_all(executor, PROGRAM, actions, helper="VALUE = 7", **options)
        return [replace(result, seconds=0) for result in ended]

    return get


@pytest.mark.parametrize("variant", [False, True])
def test_the_same_results_as_the_local_executor(cluster, local, results, variant):
    actions = [0, "fail", "socket", 600, 600, 0]
    expected = results(local, actions, variant=variant)
    assert [r.outcome for r in expected] == ["ok", "exit", "ok", "timeout", "unrun", "unrun"]
    assert results(cluster, actions, variant=variant) == expected
    assert cluster.isolation == local.isolation
    assert cluster.missing_to_keep_runs_apart == local.missing_to_keep_runs_apart == ""


def test_the_same_results_when_a_worker_is_killed(cluster, local, results):
    import ray

    def worker_pid():
        return ray.get(cluster._workers[0].__ray_call__.remote(lambda _: os.getpid()))

    victim = worker_pid()
    threading.Timer(0.5, os.kill, [victim, signal.SIGKILL]).start()
    assert results(cluster, [1] * 4) == results(local, [1] * 4)
    assert worker_pid() != victim


def test_a_worker_gets_copies_and_no_shared_path(cluster, write_program, inputs):
    source = "import sys; print(sys.argv[1], __file__)"
    with snapshot(write_program(source)) as submission:
        (result,) = cluster.run(submission, [Job(("{input_dir}",), inputs)])
    assert result.outcome == "ok"
    assert bytes(inputs) not in result.stdout
    assert bytes(submission.folder) not in result.stdout


def test_the_working_folder_is_not_sent_to_the_workers(cluster):
    import ray

    assert "working_dir" not in ray.get_runtime_context().runtime_env


def test_the_instance_is_on_loopback_with_no_api_server(cluster):
    import ray

    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    assert "dashboard" not in ray._private.worker._global_node.all_processes


def test_an_error_on_a_worker_keeps_its_kind(cluster):
    with pytest.raises(InputError, match="not installed"):
        cluster._get(
            cluster._workers[0].__ray_call__.remote(
                lambda _: RunOptions(libraries=["not-installed"]).open()
            )
        )


def test_without_ray_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r'pip install -e "\.\[ray\]"'):
        RunOptions(executor="ray").open()


def test_a_second_grader_joins_by_address(cluster, write_program, inputs):
    import ray

    source = """if True:
        import sys
        from pathlib import Path
        from surfcast.sandbox import Job, RunOptions, snapshot
        options = RunOptions(executor="ray", cold=True)
        with snapshot(Path(sys.argv[1])) as program, options.open() as executor:
            print(next(executor.run(program, [Job((), Path(sys.argv[2]))])).stdout)
    """
    environment = {
        **os.environ,
        "RAY_ADDRESS": ray.get_runtime_context().gcs_address,
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    command = [sys.executable, "-c", source, write_program("print(5)"), inputs]
    assert subprocess.check_output(command, env=environment, timeout=120) == b"b'5\\n'\n"


def test_an_address_where_nothing_listens_is_refused_before_ray_is_asked():
    with socket.socket() as silent, pytest.raises(InputError, match="No Ray cluster answers"):
        silent.bind(("127.0.0.1", 0))
        _join(None, f"127.0.0.1:{silent.getsockname()[1]}")


@pytest.mark.parametrize("error", [ConnectionError("No token."), RuntimeError("Version mismatch.")])
def test_a_cluster_that_refuses_is_explained_in_rays_words(error):
    pytest.importorskip("ray")
    refusing = mock.Mock(**{"init.side_effect": error})
    with pytest.raises(InputError, match=f"Cannot join.*Ray says: {error}"):
        _join(refusing, "auto")


def test_a_private_instance_leaves_nothing_in_the_home_folder(cluster, home):
    assert list(home.iterdir()) == []
