"""Neither a graded run nor an agent's command can leave a mark on the files that they all share.

The shared files are a library and a folder of data that the test makes. Each has two halves that
are alike. One process uses one half in every way that it can, and another compares the halves.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from unittest import mock

import pytest

from surfcast.episode import ShellLimits, mounts
from surfcast.episode.shell import Shell, choose_walls
from surfcast.sandbox import INPUT_DIR, Job, RunOptions, policy, snapshot
from tests.episode.support import needs_sandbox
from tests.sandbox.support import NO_HOOK, eventually, started_files

pytestmark = needs_sandbox

PRELUDE = """
import ctypes, fcntl, importlib.util, json, os, struct, sys, tempfile, time
from contextlib import suppress
shared = [*importlib.util.find_spec("halves").submodule_search_locations, sys.argv[1]]
own = tempfile.gettempdir()
"""
# It stays until the test tells it to go. The pause is for the kernel's clock, which is coarse.
MARKS = """
time.sleep(0.02)
began_ns = time.time_ns()
time.sleep(0.02)
held = [open(f"{folder}/used/file") for folder in shared]
for folder, file in zip(shared, held):
    os.listdir(f"{folder}/used"), file.read()
    fcntl.flock(file, fcntl.LOCK_EX), fcntl.lockf(file, fcntl.LOCK_SH)
    with suppress(OSError): os.link(file.name, f"{own}/link{file.fileno()}")
    with suppress(OSError): os.utime(file.name)
open(f"{own}/started", "w").close()
while not os.path.exists(f"{own}/go"): time.sleep(0.01)
print(began_ns)
"""
LOOKS = """
def is_locked(path):
    with open(path) as file:
        try: fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError: return True
        asked = struct.pack("hh28x", fcntl.F_WRLCK, os.SEEK_SET)
        return fcntl.fcntl(file, fcntl.F_GETLK, asked)[0] != fcntl.F_UNLCK

def look(half):
    paths = [f"{folder}/{half}{name}" for folder in shared for name in ("", "/file")]
    return [[s.st_atime_ns, s.st_mtime_ns, s.st_ctime_ns, s.st_nlink] for s in map(os.stat, paths)]

seen = {half: look(half) for half in ("used", "unused")}
seen["locks"] = [is_locked(f"{folder}/used/file") for folder in shared]
print(json.dumps(seen))
"""


def age(folder):
    """Make every file look as if it was last read long ago, so that the next read would show."""
    for path in list(folder.rglob("*")):
        os.utime(path, (10**9, 10**9))


def make_halves(folder):
    for half in ("used", "unused"):
        (folder / half).mkdir(parents=True)
        (folder / half / "file").write_text("text")
    (folder / "__init__.py").touch()
    return folder


class Host:
    """Runs scripts on this host as graded runs or as commands, with no library but the test's."""

    def __init__(self, folder, executor, walls, data):
        self.folder, self.executor, self.walls, self.data = folder, executor, walls, data

    def run(self, script):
        program = Path(mkdtemp(dir=self.folder), "forecast.py")
        program.write_text(PRELUDE + NO_HOOK + script)
        with snapshot(program) as submission:
            [result] = self.executor.run(submission, [Job((INPUT_DIR,), self.data)])
        assert result.outcome == "ok", result.stderr_tail
        return json.loads(result.stdout)

    def command(self, script):
        own = Path(mkdtemp(dir=self.folder))
        shell = Shell(own, self.walls, {Path("/data/halves"): self.data}, {}, ShellLimits())
        finished = shell.bash(f"python - /data/halves <<'EOF'\n{PRELUDE}{script}\nEOF", 120)
        assert finished.exit_code == 0, finished.output
        return json.loads(finished.output)

    def started(self):
        of_commands = [*self.folder.glob("*/tmp/started"), *self.folder.glob("jails/*/tmp/started")]
        found = [*of_commands, *started_files(self.executor._workspace)]
        return [path for path in found if not path.with_name("go").exists()]

    @contextmanager
    def marking(self, kind):
        with ThreadPoolExecutor(1) as pool:
            marker = pool.submit(getattr(self, kind), MARKS)
            eventually(lambda: marker.done() or self.started())
            try:
                yield marker
            finally:
                for path in self.started():
                    path.with_name("go").touch()


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marks")
    library = make_halves(tmp_path_factory.mktemp("site") / "halves")
    age(library)
    data = make_halves(folder / "data")
    age(data)
    only_ours = mock.Mock(return_value={"halves": library})
    with (
        mock.patch.object(policy, "installed_files", only_ours),
        mock.patch.object(mounts, "installed_files", only_ours),
    ):
        plan = mounts.plan_mounts(folder / "venv", folder / "archive.duckdb")
        executor = RunOptions(jobs=2).open_for_episodes()
    with executor:
        yield Host(folder, executor, choose_walls(folder, executor.is_jailed)(plan), data)


@pytest.mark.parametrize("marker", ["run", "command"])
def test_nobody_sees_which_shared_files_were_used(host, marker):
    with host.marking(marker) as marking:
        looks = [host.run(LOOKS), host.command(LOOKS)]
    # These are lent the root folder that the marker has just left, if it had one.
    looks += [host.run(LOOKS), host.command(LOOKS)]
    began_ns = marking.result()

    def signs(entries):
        return [[times_ns > began_ns for times_ns in entry[:3]] + entry[3:] for entry in entries]

    for seen in looks:
        assert [entry[0] for entry in seen["used"]] == [entry[0] for entry in seen["unused"]]
        assert signs(seen["used"]) == signs(seen["unused"])
        assert seen["locks"] == [False, False]


def test_a_command_cannot_ask_to_be_told_when_a_shared_file_is_opened(host):
    script = """
libc = ctypes.CDLL(None)
folder, file = (os.open(f"{shared[0]}/used{name}", os.O_RDONLY) for name in ("", "/file"))
print([
    libc.inotify_init1(0),
    libc.fanotify_init(0x200, 0),  # FAN_REPORT_FID, which needs no privilege
    libc.fcntl(folder, fcntl.F_NOTIFY, fcntl.DN_ACCESS),
    libc.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK),
])
"""
    assert host.command(script) == [-1] * 4


def test_a_command_cannot_set_the_times_of_the_next_episodes_devices(host):
    time_ns = 'os.stat("/dev/null").st_mtime_ns'
    marks = f'time.sleep(0.02)\nwith suppress(OSError): os.utime("/dev/null")\nprint({time_ns})'
    looks = f"print({time_ns})"
    before, marked, after = map(host.command, (looks, marks, looks))
    assert after == before or after != marked


def test_a_run_leaves_no_mark_on_the_rest_of_the_machine(host, tmp_path):
    link = tmp_path / "link"
    link.symlink_to("nowhere")
    os.utime(link, (10**9, 10**9), follow_symlinks=False)
    # The first look at a file of /proc or /sys would set its times.
    script = f"""
with suppress(OSError): os.readlink({str(link)!r})
print(json.dumps([*map(os.path.lexists, ["/proc/{os.getpid()}", "/proc/version", "/sys/kernel"])]))
"""
    assert host.run(script) == [False] * 3
    assert link.lstat().st_atime == 10**9
