"""Runs forecast programs, each run confined and within limits. See docs/hosting.md.

`snapshot` copies a program, and `RunOptions.open` starts an executor to run it. On this machine
(local.py) a warm process (template.py) forks a child for each run, the child confines itself
(child/), and the grader watches it from outside (supervise.py). Where the host lacks Landlock or
user namespaces, each run is given a jail (jailed_runs.py).
"""

from surfcast.sandbox.executor import INPUT_DIR, Executor, Job, RunEnding, RunOptions, RunResult
from surfcast.sandbox.submission import Submission, snapshot

__all__ = [
    "INPUT_DIR",
    "Executor",
    "Job",
    "RunEnding",
    "RunOptions",
    "RunResult",
    "Submission",
    "snapshot",
]
