"""The same walls and the same reward on each kind of host. `make test-hosts` runs these as root."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.episode.support import run_command, small_archive
from tests.support import ROOT

pytestmark = pytest.mark.hosts

CONTAINER = [sys.executable, ROOT / "tests" / "hosts" / "container.py"]
HOSTS = {
    "native": [],
    "container": CONTAINER,
    "container without Landlock": [*CONTAINER, "--without-landlock"],
    "container without chroot": ["setpriv", "--bounding-set=-sys_chroot,-mknod", *CONTAINER],
    "gVisor": ["runsc", "--network=none", "--ignore-cgroups", "do", *CONTAINER],
}
# `make test` runs these natively. Those that are left out here try no wall of the kernel's.
RUNS = ["tests/sandbox/test_confinement.py", "tests/sandbox/test_limits.py"]
EPISODES = ["tests/episode/test_walls.py", "tests/episode/test_marks.py"]
LEFT_OUT = [
    "audit",
    "parallelism",
    "killed_template",
    "closing_the_executor",
    "without_the_kernel",
    "private_folders",
    "waiting_for_a_core",
]
COMPARED = ("task", "board", "mean_reward", "software", "forecast_skill")


@pytest.fixture(scope="module")
def db(built_once):
    assert os.geteuid() == 0 and shutil.which("runsc"), "These tests need root, and runsc."
    return small_archive(built_once)


def on(host, *arguments, cwd=ROOT, **variables):
    command = [*HOSTS[host], sys.executable, "-m", *arguments]
    return subprocess.run(
        [*map(str, command)],
        cwd=cwd,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=1200,
    )


@pytest.mark.parametrize(
    ("host", "files"),
    [
        ("gVisor", RUNS + EPISODES),
        ("container", RUNS + EPISODES),
        # Episodes are refused here. Its limits are kept by the same code as natively.
        ("container without chroot", RUNS[:1]),
    ],
    ids=["gVisor", "container", "container without chroot"],
)
def test_the_tests_of_truth_network_state_and_limits_pass(db, tmp_path, host, files):
    options = ["-q", "-p", "no:cacheprovider", "--basetemp", tmp_path / "inner", "--tb=short"]
    chosen = ["-k", f"not ({' or '.join(LEFT_OUT)})", *files]
    own_db = str(shutil.copy(db, tmp_path))
    done = on(host, "pytest", *options, *chosen, SURFCAST_TEST_EPISODES_DB=own_db)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout + done.stderr


def test_by_default_the_scripted_agent_earns_the_same_on_every_host(tmp_path):
    # In the first world of this key the starter has some skill, which makes a finer comparison.
    run_command("init", "--world-key", "k1", "--db", tmp_path / "db")
    standings = {}
    for host in ("native", "container", "gVisor"):
        # Each host builds the world for itself, from the key in its own copy of the archive.
        (tmp_path / host).mkdir()
        own_db = shutil.copy(tmp_path / "db", tmp_path / host / "surfcast.duckdb")
        options = ["--model", "scripted", "--limit", 1, "--db", own_db, "--json"]
        done = on(host, "surfcast", "eval", *options, cwd=tmp_path / host)
        assert done.returncode == 0, done.stderr
        [standing] = json.loads(done.stdout)["standings"]
        standings[host] = {name: standing[name] for name in COMPARED}
    print(standings)
    native = standings["native"]
    assert native["task"] == "train_wild_0"
    assert native["software"] == 1 and native["forecast_skill"] > 0
    assert standings == dict.fromkeys(standings, native)


@pytest.mark.parametrize("host", ["container", "container without Landlock"])
def test_doctor_names_the_modes(host):
    done = on(host, "surfcast", "doctor", "--json")
    assert done.returncode == 0, done.stderr
    assert [finding["mode"] for finding in json.loads(done.stdout).values()] == ["jail", "jail"]


def test_a_container_that_has_dropped_its_capabilities_is_told_what_to_change(tmp_path):
    done = on("container without chroot", "surfcast", "doctor")
    printed = " ".join(done.stdout.split())
    assert done.returncode == 1 and "episodes cannot run" in done.stderr
    assert "Graded runs: landlock-only." in printed and "Agents' commands: none." in printed
    assert "root lacks the capabilities SYS_CHROOT, MKNOD" in printed
    done = on("container without chroot", "surfcast", "eval", "--model", "scripted", cwd=tmp_path)
    assert done.returncode and "from one run to another" in " ".join(done.stderr.split())
