"""Puts a child under every guard that the system offers, before the program gets a say."""

import math
import os
import resource
import signal
import sys

from .audit import AuditHook
from .messages import HIGHEST_FD, MAX_OPEN_FILES, REPORT_FD, Lacks, Order, Policy


class Confinement:
    """Prepared once in the template, so that a child has little left to do."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self._hook = AuditHook(policy)
        self._kernel = None
        reason = "this system is not Linux"
        if sys.platform == "linux":
            try:
                from . import kernel
            except ImportError as error:
                reason = f"the package {error.name} is not installed"
            else:
                self.lacks = kernel.lacks()
                if not self.lacks["seccomp"]:
                    self._kernel = kernel.KernelGuard(policy, not self.lacks["landlock"])
                return
        self.lacks = Lacks(landlock=reason, seccomp=reason, view="")

    def prepare(self) -> None:
        """In a child, do ahead whatever needs no order. `apply` does not depend on this call."""
        if self._kernel:
            self._kernel.prepare()

    def apply(self, order: Order) -> None:
        os.environ["TMPDIR"] = os.environ["HOME"] = order["scratch"]
        if order["kernel"]:
            if self._kernel is None:
                raise RuntimeError(self.lacks["seccomp"])
            self._kernel.apply(order)
        else:
            os.closerange(REPORT_FD + 1, HIGHEST_FD)
        os.chdir(order["folder"])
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
