"""The template: imports the libraries once, then forks and reaps a child for each run.

It sees descriptors, pids and exit codes. No argument, input or output passes through it, so a
child inherits nothing of an earlier run.
"""

import errno
import gc
import json
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from . import submodules, view, warm
from .confine import Confinement
from .messages import ENDED, HIGHEST_FD, READY, REPORT_FD, REQUEST, STARTED, Order, Policy
from .program import lock_between_threads_only, run_program
from .spares import Spares

_MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024
# A child needs these to confine itself, and the template to take the next request.
_SPARE_DESCRIPTORS = 16


def main() -> NoReturn:
    """Arguments: the policy file, then `template` and libraries, or `cold` and an order."""
    policy_file, role, *rest = sys.argv[1:]
    policy: Policy = json.loads(Path(policy_file).read_bytes())
    # Keeps the confinement's own descriptors off the number that a child's report will take.
    os.open(os.devnull, os.O_RDONLY)
    confinement = Confinement(policy)
    sys.path[-1] = policy["library_folder"]
    lock_between_threads_only()
    if role == "cold":
        _run(confinement, json.loads(rest[0]))
    if not any(confinement.lacks.values()):
        confinement.lacks["view"] = view.missing(str(Path(policy_file).parent))
    control = socket.socket(fileno=0)
    control.sendall(READY + json.dumps(confinement.lacks).encode())
    in_a_cold_run = set(sys.modules)
    libraries = warm.preload(rest)
    child = _Child(confinement, submodules.needing_an_import(sys.modules.keys() - in_a_cold_run))
    spares = Spares(libraries, child.prepare)
    # Collections in a child then skip these objects, and so do not copy the pages they are on.
    gc.freeze()
    descriptors = _Server(control, spares).serve()
    # Only a child gets here. Descriptor 0 becomes its standard input, which must stay open.
    control.detach()
    child.run(descriptors)


class _Server:
    """The template's loop. A method that forks returns a run's descriptors, in the child alone."""

    def __init__(self, control: socket.socket, spares: Spares) -> None:
        self._control = control
        self._spares = spares
        # For each running child's pid, the socket on which the grader hears of its start and end.
        self._tickets: dict[int, int] = {}
        self._killed: set[int] = set()

    def serve(self) -> list[int]:
        """Serve until the grader goes."""
        child_ended = _pipe_for_ended_children()
        while True:
            living = {
                ticket: pid for pid, ticket in self._tickets.items() if pid not in self._killed
            }
            may_add_a_spare = self._spares.are_wanted and not self._tickets
            timeout_ms = 0 if may_add_a_spare else None
            readable = _wait_for([self._control.fileno(), child_ended, *living], timeout_ms)
            # The grader asks for a kill by closing its side of the ticket.
            for ticket in readable & living.keys():
                os.kill(living[ticket], signal.SIGKILL)
                self._killed.add(living[ticket])
            if child_ended in readable:
                os.read(child_ended, 4096)
                self._reap()
            descriptors = None
            if self._control.fileno() in readable:
                descriptors = self._take_request()
            elif may_add_a_spare and not readable:
                descriptors = self._spares.add()
            if descriptors:
                return descriptors

    def _take_request(self) -> list[int] | None:
        try:
            request, received, _, _ = socket.recv_fds(self._control, REQUEST.size, 4)
        except ConnectionError:
            self._shut_down()
        if not received:
            self._shut_down()
        ticket, *descriptors = received
        if request == REQUEST.pack(0, 0):
            return self._start_run(ticket, descriptors)
        self._spares.want(*REQUEST.unpack(request))
        os.close(ticket)
        return None

    def _start_run(self, ticket: int, descriptors: list[int]) -> list[int] | None:
        try:
            if max(descriptors) + _SPARE_DESCRIPTORS >= os.sysconf("SC_OPEN_MAX"):
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
            pid = self._spares.hand_over(descriptors) or os.fork()
        except OSError as error:
            _tell(ticket, STARTED.pack(-(error.errno or 1)))
            os.close(ticket)
        else:
            if pid == 0:
                return descriptors
            self._tickets[pid] = ticket
            _tell(ticket, STARTED.pack(pid))
        for descriptor in descriptors:
            os.close(descriptor)
        return None

    def _reap(self) -> None:
        for pid in list(self._tickets):
            has_ended, status, used = os.wait4(pid, os.WNOHANG)
            if has_ended:
                self._killed.discard(pid)
                ticket = self._tickets.pop(pid)
                code = os.waitstatus_to_exitcode(status)
                peak_bytes = used.ru_maxrss * _MAXRSS_UNIT_BYTES
                _tell(ticket, ENDED.pack(code, peak_bytes, used.ru_utime + used.ru_stime))
                os.close(ticket)

    def _shut_down(self) -> NoReturn:
        self._spares.want(0, 0)
        for pid in self._tickets:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        os._exit(0)


def _pipe_for_ended_children() -> int:
    """A descriptor that becomes readable whenever a child ends."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    return reading


def _wait_for(descriptors: list[int], timeout_ms: int | None) -> set[int]:
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return {descriptor for descriptor, _ in poll.poll(timeout_ms)}


def _tell(ticket: int, message: bytes) -> None:
    with suppress(ConnectionError):
        os.write(ticket, message)


class _Child:
    """What a fork does to become a run."""

    def __init__(self, confinement: Confinement, submodules_to_hide: list[str]) -> None:
        self._confinement = confinement
        self._hidden = submodules.HiddenSubmodules(submodules_to_hide)
        self._has_view = not any(confinement.lacks.values())
        self._is_prepared = False

    def prepare(self) -> None:
        """The steps that are the same for every run. A spare takes them while it waits."""
        if self._is_prepared:
            return
        self._is_prepared = True
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        warm.reseed()
        self._hidden.hide()
        # If this fails it is tried again with the order, when there is someone to hear the error.
        with suppress(OSError):
            self._confinement.prepare()
        if self._has_view:
            view.enter()

    def run(self, descriptors: list[int]) -> NoReturn:
        report, stdout, stderr = descriptors
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(stdout, 1)
        os.dup2(stderr, 2)
        os.dup2(report, REPORT_FD)
        self.prepare()
        text = b""
        while block := os.read(REPORT_FD, 65536):
            text += block
        order: Order = json.loads(text)
        # The view stays when a cold run starts its interpreter.
        if self._has_view:
            view.allow_writing(order["scratch"])
        if order["cold"]:
            os.closerange(REPORT_FD + 1, HIGHEST_FD)
            command = sys.orig_argv[: sys.orig_argv.index("template")]
            os.execv(sys.executable, [*command, "cold", text.decode()])
        self._hidden.watch(order["folder"])
        _run(self._confinement, order)


def _run(confinement: Confinement, order: Order) -> NoReturn:
    confinement.apply(order)
    os.write(REPORT_FD, READY)
    run_program(order, confinement.policy["library_names"])
