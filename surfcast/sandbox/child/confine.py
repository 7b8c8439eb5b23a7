"""Puts a child under every guard that the system offers, before the program gets a say."""

import math
import os
import resource
import signal
import sys

from .audit import AuditHook
from .messages import HIGHEST_FD, MAX_OPEN_FILES, REPORT_FD, Order, Policy


class Confinement:
    """Prepared once in the template, so that a child has little left to do."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self._hook = AuditHook(policy)
        self._kernel = None
        # What the system lacks for confinement by the kernel; empty if nothing.
        self.missing = "this system is not Linux"
        if sys.platform == "linux":
            try:
                from . import kernel
            except ImportError as error:
                self.missing = f"the package {error.name} is not installed"
            else:
                self.missing = kernel.missing()
                self._kernel = None if self.missing else kernel.KernelGuard(policy)

    def apply(self, order: Order) -> None:
        os.chdir(order["folder"])
        os.environ["TMPDIR"] = os.environ["HOME"] = order["scratch"]
        if order["kernel"]:
            if self._kernel is None:
                raise RuntimeError(self.missing)
            self._kernel.apply(order)
        else:
            os.closerange(REPORT_FD + 1, HIGHEST_FD)
        self._limit_resources()
        # Root loses its right to other users' files, and that must not look like a bad program.
        for path in (os.__file__, order["input_dir"], *self.policy["library_files"]):
            if not os.access(path, os.R_OK):
                raise PermissionError(f"{path} is not readable without privileges")
        self._hook.install(order)

    def _limit_resources(self) -> None:
        # The grader watches time and memory. A limit on address space would stop pandas and
        # polars, which reserve gigabytes that they never touch.
        for kind, limit in (
            # Linux takes 1, unlike 0, to mean that no crash handler gets the dump either.
            (resource.RLIMIT_CORE, 1),
            (resource.RLIMIT_CPU, math.ceil(self.policy["run_seconds"] + 10)),
            (resource.RLIMIT_FSIZE, self.policy["scratch_bytes"]),
            (resource.RLIMIT_NOFILE, MAX_OPEN_FILES),
        ):
            hard = resource.getrlimit(kind)[1]
            lowest = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
            resource.setrlimit(kind, (lowest, lowest))
        for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA):
            hard = resource.getrlimit(kind)[1]
            resource.setrlimit(kind, (hard, hard))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
