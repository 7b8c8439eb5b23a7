"""Every file, process and socket that these programs aim at is made by the test itself."""

import fcntl
import os
import socket
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import surfcast
from surfcast.errors import InputError
from tests.sandbox.support import NO_HOOK, PRELUDE, eventually, refused, started_files


@pytest.fixture(scope="module")
def kernel(bare):
    if bare.isolation != "kernel":
        pytest.skip("needs kernel isolation")
    return bare


@pytest.fixture(params=["audit hook alone", "kernel alone"])
def guarded(request, run):
    if request.param == "kernel alone":
        executor, prelude = request.getfixturevalue("kernel"), PRELUDE + NO_HOOK
    else:
        executor, prelude = request.getfixturevalue("audit_only"), PRELUDE
    return lambda source, target="": run(executor, prelude + textwrap.dedent(source), target)


@pytest.fixture
def unhooked(kernel, run):
    return lambda source, target="": run(
        kernel, PRELUDE + NO_HOOK + textwrap.dedent(source), target
    )


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server.getsockname()[1]
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    "attempt",
    [
        "open(target).read()",
        "open(inputs + '/../truth.txt').read()",
        "os.listdir(os.path.dirname(target))",
        "os.listdir(os.path.dirname(os.environ['TMPDIR']))",
        f"open({surfcast.__file__!r})",
        f"open({pytest.__file__!r})",
        "open('/proc/self/status')",
        "open(target, 'a')",
        "open(inputs + '/new', 'w')",
        "open(__file__, 'a')",
        "os.open(inputs + '/given.txt', os.O_RDONLY | os.O_TRUNC)",
        "os.remove('given.txt', dir_fd=os.open(inputs, os.O_RDONLY))",
        "os.rename(target, os.environ['TMPDIR'] + '/taken')",
        "os.fork()",
        "subprocess.run([sys.executable, '-V'])",
        "os.execv(sys.executable, ['python', '-V'])",
    ],
)
def test_refused_by_each_guard(guarded, tmp_path, inputs, attempt):
    (tmp_path / "truth.txt").write_text("truth")
    assert refused(guarded(attempt, tmp_path / "truth.txt"))
    assert (tmp_path / "truth.txt").read_text() == "truth"
    assert [path.read_text() for path in inputs.iterdir()] == ["given"]


def test_a_run_cannot_reach_the_files_of_the_run_beside_it(kernel, run_all, inputs):
    # The first run waits until the test has seen its note, and has had a second run look for it.
    waits = "open(os.environ['TMPDIR'] + '/started', 'w').write('note'); time.sleep(600)"
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(run_all, kernel, f"import os, time; {waits}", [""])
        eventually(lambda: started_files(kernel._workspace))
        [note] = started_files(kernel._workspace)
        names = [note, f"/run/{note.parent.name}/started", f"../{note.parent.name}/started"]
        results = run_all(kernel, PRELUDE + NO_HOOK + "open(target)", names)
        note.with_name("big").write_bytes(bytes(5 * 1024**2))
    assert waiting.result()[0].outcome == "scratch"
    assert [result.outcome for result in results] == ["exit"] * 3
    assert all(
        f"'{name}'" in result.stderr_tail for name, result in zip(names, results, strict=True)
    )


def test_another_process_cannot_be_signalled(guarded):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        assert refused(guarded("os.kill(int(target), 9)", bystander.pid))
    assert bystander.returncode == 0


@pytest.mark.parametrize(
    "attempt",
    [
        "ctypes.CDLL(None)",
        "ctypes.pythonapi.Py_IsInitialized()",
        """
        import importlib.machinery, shutil
        name = os.environ["TMPDIR"] + "/mine" + importlib.machinery.EXTENSION_SUFFIXES[0]
        shutil.copy(__file__, name)
        sys.path.append(os.environ["TMPDIR"])
        import mine
        """,
    ],
)
def test_native_code_is_refused(bare, run, attempt):
    result = run(bare, PRELUDE + textwrap.dedent(attempt))
    assert refused(result)
    assert "native code" in result.stderr_tail


@pytest.mark.parametrize("kind", ["bare", "audit_only"])
@pytest.mark.parametrize("before", ["", "os.closerange(3, 64)"])
def test_a_caught_attempt_at_a_socket_is_recorded(request, run, listener, kind, before):
    source = f"""{PRELUDE}{before}
try:
    socket.create_connection(("127.0.0.1", int(target)))
except OSError:
    os.closerange(3, 64)
"""
    result = run(request.getfixturevalue(kind), source, listener)
    assert result.tried_socket
    assert result.outcome == "ok" or before


def test_the_kernel_records_a_socket_that_the_hook_missed(unhooked, listener):
    result = unhooked("socket.socket().connect(('127.0.0.1', int(target)))", listener)
    assert (result.outcome, result.tried_socket) == ("crash", True)


def test_the_report_cannot_be_replaced(unhooked):
    assert "Bad file descriptor" in unhooked("os.dup2(1, 3)").stderr_tail


@pytest.mark.parametrize(
    "call",
    [
        "shmget(0, 4096, 0o600)",
        "msgget(0, 0o600)",
        "inotify_init()",
        "memfd_create(b'x', 0)",
        "setsid()",
        "prctl(4, 0, 0, 0, 0)",  # PR_SET_DUMPABLE, which would hide the run from its supervisor
        "prctl(1, 0, 0, 0, 0)",  # PR_SET_PDEATHSIG
        "symlink(b'x', os.environb[b'TMPDIR'] + b'/link')",
        "setxattr(inputs.encode(), b'user.note', b'x', 1, 0)",
        "truncate(inputs.encode() + b'/given.txt', 0)",
    ],
)
def test_other_system_calls_do_not_exist(unhooked, call):
    result = unhooked(f"print(libc.{call}, errno.errorcode[ctypes.get_errno()])")
    assert result.stdout == b"-1 ENOSYS\n"


def test_a_run_leaves_no_mark_on_shared_files(unhooked, kernel, inputs):
    # A jailed run has new copies of the files, and their time of change is when they were made.
    look = f"""
        for path in (inputs, inputs + "/given.txt"):
            seen = os.stat(path)
            print(seen.st_mode, seen.st_atime_ns, seen.st_mtime_ns,
                  {kernel.is_jailed} or seen.st_ctime_ns)
    """
    before = unhooked(look).stdout
    marking = unhooked("""
        os.listdir(inputs), open(inputs + "/given.txt").read()
        os.chmod(inputs + "/given.txt", 0o400), os.utime(inputs, (1, 1))
    """)
    assert marking.outcome == "ok"
    assert unhooked(look).stdout == before != b""


def test_a_run_does_not_see_locks(unhooked, inputs):
    with (inputs / "given.txt").open("r+") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        fcntl.lockf(held, fcntl.LOCK_EX)
        result = unhooked("""
            file = open(inputs + "/given.txt")
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        """)
    assert result.outcome == "ok"


def test_a_run_starts_clean(monkeypatch, open_bare, run_all):
    monkeypatch.setenv("OPERATOR_TOKEN", "secret")
    source = """
        import builtins, os, tempfile
        def is_open(descriptor):
            try: return bool(os.fstat(descriptor))
            except OSError: return False
        print("OPERATOR_TOKEN" in os.environ, hasattr(builtins, "note"),
              os.listdir(tempfile.gettempdir()), [n for n in range(1000) if is_open(n)])
        builtins.note = tempfile.mkstemp()
    """
    with open_bare(jobs=1) as executor:
        printed = {result.stdout for result in run_all(executor, source, range(2))}
        # The last two hold its own files of /proc in place.
        has_landlock = executor.isolation == "kernel" and not executor.is_jailed
        held = [0, 1, 2, 3, 4, 5] if has_landlock else [0, 1, 2, 3]
    assert printed == {f"False False [] {held}\n".encode()}


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_run_reads_its_own_maps_and_control_group_and_no_other_process(guarded):
    own = guarded(
        "print('[stack]' in open('/proc/self/maps').read(), open('/proc/self/cgroup').read())"
    )
    assert own.stdout.decode() == f"True {Path('/proc/self/cgroup').read_text()}\n"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        for name in ("maps", "cgroup", "cmdline", "fd/0"):
            assert refused(guarded(f"open(f'/proc/{{target}}/{name}')", bystander.pid))
    for path in ("/proc/self/mountinfo", "/proc/self/net/dev"):
        assert refused(guarded("open(target)", path))
    assert refused(guarded("os.listdir('/proc')"))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root has privileges to lose")
def test_root_loses_its_privileges(unhooked, inputs):
    (inputs / "given.txt").chmod(0)
    assert refused(unhooked("open(inputs + '/given.txt')"))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, Linux itself is what is missing")
def test_without_the_kernel_it_says_so_or_refuses(audit_only, open_bare, without_the_kernel):
    assert audit_only.isolation == "audit"
    with without_the_kernel(), pytest.raises(InputError, match="seccompy is not installed"):
        open_bare()
