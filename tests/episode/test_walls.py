import ctypes
import secrets
import select
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from surfcast import InputError
from surfcast.episode import ShellLimits, mounts
from surfcast.episode.shell import Shell, choose_walls
from surfcast.grading.grader import Grader
from surfcast.sandbox.access_times import stay_pinned_in
from tests.episode.support import TASK, needs_sandbox, running, wait_for
from tests.sandbox.support import on_one_core
from tests.support import ROOT

pytestmark = needs_sandbox

LATEST_TIMES = """python - <<'EOF'
import glob, pyarrow.parquet as pq
for path in sorted(glob.glob("/data/*/*.parquet")):
    file = pq.ParquetFile(path)
    for column in (name for name in file.schema.names if name.endswith("_at")):
        print(path, max(file.read([column])[0].cast("int64").drop_null().to_pylist()))
EOF"""


@pytest.fixture(scope="module", autouse=True)
def _no_grade_is_made_ready():
    """Nothing is submitted here."""
    with mock.patch.object(Grader, "prepare"):
        yield


@pytest.fixture
def is_jail(environment):
    return environment.confines_commands_with == "jail"


def bash(episode, command, **more):
    return episode.call("bash", {"command": command, **more}).text


def test_python_has_the_promised_libraries_and_not_surfcast(shared_episode):
    names = "numpy pandas pyarrow polars duckdb scipy sklearn surfcast pytest sqlglot"
    find = "import importlib.util as u, sys; print(*filter(u.find_spec, sys.argv[1:]))"
    found = bash(shared_episode, f"python -c '{find}' {names}")
    assert found == "numpy pandas pyarrow polars duckdb scipy sklearn\n(exit 0)"


def test_no_row_is_from_2024(shared_episode):
    *lines, ending = bash(shared_episode, LATEST_TIMES).splitlines()
    assert (len(lines), ending) == (18, "(exit 0)")
    assert max(int(line.split()[1]) for line in lines) < 1_704_067_200 * 10**6


def test_the_host_is_out_of_sight_even_through_links(shared_episode, db, tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("private")
    paths = dict(enumerate([db, ROOT / "pyproject.toml", outside]))
    links = " && ".join(f"ln -s {path} link{number}" for number, path in paths.items())
    assert bash(shared_episode, links) == "(exit 0)"
    for number, path in paths.items():
        for name in (str(path), f"link{number}", f"../..{path}"):
            assert "No such file" in shared_episode.call("read", {"file_path": name}).text
    assert shared_episode.call("write", {"file_path": "link2", "content": "x"}).is_error
    assert outside.read_text() == "private"


def test_only_the_workspace_and_tmp_can_be_written(shared_episode, is_jail):
    folders = "/ /usr/bin /opt/venv /dev /data /data/sample /data/development /workspace /tmp"
    listing = f"for dir in {folders}; do touch $dir/x 2>/dev/null && echo $dir; done"
    assert bash(shared_episode, listing) == "/workspace\n/tmp\n(exit 0)"
    change = {"file_path": "/data/development/README.md", "content": ""}
    error = "Permission denied" if is_jail else "Read-only"
    assert error in shared_episode.call("write", change).text


def test_there_is_no_network(shared_episode, is_jail):
    name = f"test-{secrets.token_hex(8)}"
    connect = f"import socket; socket.socket(socket.AF_UNIX).connect(chr(0) + '{name}')"
    datagram = "import socket; pair = socket.socketpair(type=socket.SOCK_DGRAM); "
    datagram += f"pair[0].sendto(b'x', chr(0) + '{name}-datagrams')"
    with (
        socket.create_server(("127.0.0.1", 0)) as network,
        socket.create_server(f"\0{name}", family=socket.AF_UNIX) as local,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams,
    ):
        datagrams.bind(f"\0{name}-datagrams")
        error = "Permission denied" if is_jail else "refused"
        assert error in bash(
            shared_episode, f"echo > /dev/tcp/127.0.0.1/{network.getsockname()[1]}"
        )
        assert error in bash(shared_episode, f'python -S -c "{connect}"')
        assert bash(shared_episode, f'python -S -c "{datagram}"').endswith("(exit 1)")
        assert select.select([network, local, datagrams], [], [], 0)[0] == []
    if not is_jail:
        assert bash(shared_episode, "grep -o '[a-z0-9]*:' /proc/net/dev").split()[:-2] == ["lo:"]


def test_other_processes_and_their_shared_memory_are_out_of_reach(shared_episode):
    libc = ctypes.CDLL(None)
    key = secrets.randbelow(2**30) + 1
    segment = libc.shmget(key, 4096, 0o1666)  # IPC_CREAT, and open to every user
    assert segment >= 0
    try:
        look_up = f"import ctypes; print(ctypes.CDLL(None).shmget({key}, 0, 0))"
        assert bash(shared_episode, f"python -S -c '{look_up}'") == "-1\n(exit 0)"
    finally:
        libc.shmctl(segment, 0, None)  # IPC_RMID
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        assert bash(shared_episode, f"kill -9 {bystander.pid}").endswith("(exit 1)")
    assert bystander.returncode == 0


def test_the_usual_ways_of_working_work(shared_episode):
    script = """
        cd "$(mktemp -d)" && seq 3 | awk '{print $1 * 2}' | sort -r | tee a | head -1
        cp -a a b && tar czf c.tgz b && grep -c . b > /dev/stderr
        timeout 0.1 sleep 9; echo "timeout gave $?"
        python - <<'EOF'
import multiprocessing
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map(abs, [-4]))
import duckdb
print(duckdb.sql("select count(*) > 0 from '/data/sample/spots.parquet'").fetchall())
EOF
        python - <<'EOF'
import polars
print(polars.read_parquet("/data/sample/spots.parquet").height > 0)
EOF
        python - <<'EOF'
from sklearn import neighbors
print(neighbors.KNeighborsRegressor(1, algorithm="brute").fit([[0], [9]], [1, 5]).predict([[8]]))
EOF
        rm -r "$PWD"
    """
    expected = ["6", "3", "timeout gave 124", "[4]", "[(True,)]", "True", "[5.]", "(exit 0)"]
    assert bash(shared_episode, script).splitlines() == expected


def test_the_operators_variables_stay_outside(shared_episode, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "private")
    seen = bash(shared_episode, "env; cat /proc/1/environ")
    assert "SAMPLE_ISSUE_TIME=2023-12-26T00:00:00Z" in seen and "private" not in seen


def test_episodes_share_the_export_and_nothing_else(shared_episode, episode, tmp_path):
    bash(shared_episode, "touch mine /tmp/mine /dev/shm/mine")
    assert bash(episode, "find /workspace /tmp /dev/shm -mindepth 1") == "(exit 0)"
    identify = "python -S -c 'import os; print(os.fstat(0).st_ino)'"
    identify += " < /data/development/guidance.parquet"
    first, second = (int(bash(each, identify).split()[0]) for each in (episode, shared_episode))
    # Where every read moves an access time, as under gVisor, a jail is given a copy.
    assert (first == second) == stay_pinned_in(tmp_path)


def test_a_background_process_ends_with_its_command(shared_episode):
    marker = f"300.{secrets.randbelow(10**9)}"
    started = bash(shared_episode, f"setsid nohup sleep {marker} >/dev/null 2>&1 & sleep 0.2; jobs")
    assert marker in started
    assert not running(marker)


@pytest.mark.parametrize(
    ("command", "seconds", "reason"),
    [
        ("echo begun; sleep 60", 1, "begun\n(stopped: it slept or waited for over 1 s)"),
        ("while :; do :; done", 0.5, "(stopped: it ran over 0.5 s of CPU time)"),
        ("yes", 60, "(stopped: it printed over 1 MB)"),
        ("for _ in {1..30}; do sleep 60 & done; wait", 60, "(stopped: it had over 20 processes)"),
        ("python -c 'import time; x = b\"x\" * 700 * 2**20; time.sleep(60)'", 60, "MB of memory)"),
    ],
    ids=["sleep", "cpu", "output", "processes", "memory"],
)
def test_limits(shared_episode, command, seconds, reason):
    assert bash(shared_episode, command, timeout=seconds).endswith(reason)


@pytest.mark.parametrize(
    ("limit", "command", "reason"),
    [
        ({"memory_bytes": 50 * 1024**2}, "python -S -c 'b\"x\" * 60 * 2**20'", "50 MB of memory"),
        ({"processes": 5}, "for _ in {1..6}; do sleep 60 & done", "over 5 processes"),
        ({"disk_bytes": 1024**2}, "head -c 600K /dev/zero | tee a > b", "hold over 1 MB"),
        ({"default_seconds": 0.001}, "python -S -c pass", "0.001 s of CPU time"),
        ({"memory_bytes": 50 * 1024**2, "processes": 5}, "python -S -c pass", None),
    ],
)
def test_a_command_that_ends_before_the_first_look_is_held_to_its_limits(
    environment, tmp_path, monkeypatch, limit, command, reason
):
    monkeypatch.setattr("surfcast.episode.shell._POLL_SECONDS", 60)
    limits = ShellLimits(**limit)
    shell = Shell(tmp_path, environment._walls, {}, {}, limits)
    stopped = shell.bash(command, limits.default_seconds).stopped
    assert stopped.endswith(reason) if reason else stopped is None


def test_a_command_is_not_charged_for_waiting_for_a_core(environment, tmp_path):
    shells = [
        Shell(Path(tempfile.mkdtemp(dir=tmp_path)), environment._walls, {}, {}, ShellLimits())
        for _ in range(4)
    ]
    work = "python -S -c 'import time\nwhile time.process_time() < 0.4: pass'"
    # Four commands on one core take 1.6 s each by the clock.
    with on_one_core(), ThreadPoolExecutor(4) as pool:
        finished = list(pool.map(lambda shell: shell.bash(work, 1), shells))
    assert [(call.exit_code, call.stopped) for call in finished] == [(0, None)] * 4


def test_long_output_keeps_both_ends(shared_episode):
    text = bash(shared_episode, "seq 100000")
    assert text.startswith("1\n2\n") and text.endswith("\n100000\n(exit 0)")
    assert "[558,895 bytes left out]" in text


def test_a_full_disk_stops_commands_until_it_is_freed(episode):
    fill = "head -c 5M /dev/zero | tee a > /tmp/b; sleep 60"
    assert bash(episode, fill).endswith("hold over 8 MB)")
    assert "File size limit" in bash(episode, "head -c 1 /dev/zero >> a")
    assert bash(episode, "rm a") == "(exit 0)"
    assert "File size limit" in bash(episode, "head -c 9M /dev/zero > /tmp/b")


def test_locking_itself_out_is_no_fault_of_the_grader(episode):
    bash(episode, "chmod 0 /workspace /tmp")
    assert bash(episode, "touch a /tmp/b") == "(exit 0)"


def test_closing_stops_a_command_and_removes_the_workspace(environment):
    marker = f"300.{secrets.randbelow(10**9)}"
    episode = environment.start(TASK)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(bash, episode, f"sleep {marker}")
        wait_for(lambda: running(marker))
        episode.close()
    assert call.result() == "(stopped: the episode was closed)"
    assert not running(marker) and not episode._shell.workspace.exists()
    assert bash(episode, "true") == "The episode has ended."


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    """A folder that the sandbox shows, as it does /usr/lib."""
    folder = tmp_path / "prefix"
    folder.mkdir()
    monkeypatch.setattr(mounts, "_SYSTEM", f"{mounts._SYSTEM} {folder}")
    return folder


def test_private_folders_are_hidden_inside_a_shown_one(environment, prefix, tmp_path, monkeypatch):
    private = ["data/a.duckdb", "checkout/sql/v1.sql", "python3.12/dist-packages/surfcast/x.py"]
    for path in (prefix / name for name in [*private, "public/libm.so"]):
        path.parent.mkdir(parents=True)
        path.touch()
    monkeypatch.setattr(mounts, "_CHECKOUT", prefix / "checkout")
    (tmp_path / "link.duckdb").symlink_to(prefix / private[0])
    plan = mounts.plan_mounts(tmp_path / "venv", tmp_path / "link.duckdb")
    # The sandbox's own /tmp would cover the test's folder, so it is shown as a library is.
    system = {at: source for at, source in plan.system.items() if at != prefix}
    plan = replace(plan, system=system, libraries={Path("/prefix"): prefix})
    walls = choose_walls(tmp_path, environment.confines_commands_with == "jail")(plan)
    shell = Shell(tmp_path, walls, {}, {}, ShellLimits())
    assert shell.bash("find /prefix -type f", 60).output == "/prefix/public/libm.so\n"


def test_an_archive_that_cannot_be_hidden_is_refused(prefix, tmp_path):
    with pytest.raises(InputError, match="folder of their own"):
        mounts.plan_mounts(tmp_path / "venv", prefix / "a.duckdb")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "bubblewrap is not installed"),
        ("echo 'bwrap: No permissions' >&2; exit 1", r"namespaces \(bwrap: No permissions\)"),
    ],
)
def test_with_neither_kind_of_walls_it_says_what_each_lacks(tmp_path, monkeypatch, script, cause):
    if script:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("surfcast.episode.bubblewrap._WITH_READ_ONLY_DEVICES", ())
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    with pytest.raises(InputError, match=f"{cause}, and SurfCast is not running as root.*doctor"):
        choose_walls(tmp_path, are_runs_jailed=False)
