"""What this host can confine, found by trying it, and what to change if it cannot."""

import sys
from dataclasses import dataclass
from pathlib import Path

from surfcast.contract import ENTRY_POINT
from surfcast.episode.mounts import plan_mounts, require_episode_libraries
from surfcast.episode.shell import NoWallsError, choose_walls, require_working
from surfcast.errors import NoIsolationError, SurfCastError
from surfcast.folders import private_folder
from surfcast.sandbox import Executor, Job, RunEnding, RunOptions, snapshot

_LINUX = "Use Linux: on macOS or Windows, a container or a virtual machine will do."
_AS_ROOT = (
    "run SurfCast as the root of a container that has Docker's default capabilities, "
    "with TMPDIR on the container's own disk. No privileged flag is needed."
)
_FOR_RUNS = f"Use Linux 5.13 or later with Landlock and seccomp, or else {_AS_ROOT}"
_FOR_A_VIEW = (
    "Allow unprivileged user namespaces (on Ubuntu, with "
    f"`sysctl kernel.apparmor_restrict_unprivileged_userns=0`), or else {_AS_ROOT}"
)
_FOR_COMMANDS = f"Install bubblewrap and allow unprivileged user namespaces, or else {_AS_ROOT}"

# Arrow's own code opens the file, so only the kernel can stop it.
_LOOKS_FOR_THE_TRUTH = """
import sys, pyarrow
try:
    print(pyarrow.OSFile(sys.argv[1]).read())
except OSError:
    print("hidden")
"""


@dataclass(frozen=True)
class Finding:
    """`mode` is how the thing is confined. If that is too weak, or None, see `fault` and `fix`."""

    mode: str | None
    fault: str | None = None
    fix: str | None = None


@dataclass(frozen=True)
class Diagnosis:
    runs: Finding
    commands: Finding

    @property
    def can_host_episodes(self) -> bool:
        return not (self.runs.fault or self.commands.fault)


def _lacking(missing: str, fix: str) -> Finding:
    fault = f"They cannot be confined, because {missing}."
    return Finding(None, fault, fix if sys.platform == "linux" else _LINUX)


def _try_a_run(executor: Executor, folder: Path) -> Finding:
    for name in ("program", "inputs"):
        (folder / name).mkdir()
    (folder / "program" / ENTRY_POINT).write_text(_LOOKS_FOR_THE_TRUTH)
    (folder / "truth").write_text("truth")
    with snapshot(folder / "program") as program:
        [result] = executor.run(program, [Job((str(folder / "truth"),), folder / "inputs")])
    if result.outcome is not RunEnding.ok:
        last_line = result.stderr_tail.strip().rpartition("\n")[2]
        fault = f"A trial program {result.detail} ({last_line})."
        return Finding(None, fault, "Install SurfCast on another Python, such as the system's.")
    if result.stdout != b"hidden\n":
        return _lacking("a trial program could read a file outside its folders", _FOR_RUNS)
    if missing := executor.missing_to_keep_runs_apart:
        fault = f"One can leave a message for another in files' access times, because {missing}."
        return Finding("landlock-only", fault, _FOR_A_VIEW)
    return Finding("jail" if executor.is_jailed else "landlock")


def _try_a_command(folder: Path, are_runs_jailed: bool) -> Finding:
    try:
        make_walls = choose_walls(folder, are_runs_jailed)
        require_episode_libraries()
        walls = make_walls(plan_mounts(folder / "venv", folder / "truth"))
        require_working(walls, folder)
    except NoWallsError as error:
        return _lacking(error.missing, _FOR_COMMANDS)
    except SurfCastError as error:
        return Finding(None, str(error))
    return Finding(walls.name)


def diagnose() -> Diagnosis:
    """Confine a trial program and a trial command, as a grade and an episode would."""
    with private_folder() as folder:
        try:
            with RunOptions(require_isolation=True, cold=True).open() as executor:
                runs = _try_a_run(executor, folder)
        except NoIsolationError as error:
            runs = _lacking(error.missing, _FOR_RUNS)
        except SurfCastError as error:
            runs = Finding(None, str(error))
        return Diagnosis(runs, _try_a_command(folder, runs.mode == "jail"))
