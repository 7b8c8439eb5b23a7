"""Watches one run from the grader: collects what it prints, and ends it at a limit."""

import json
import os
import selectors
import signal
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from surfcast.contract import Limits
from surfcast.errors import GraderError
from surfcast.sandbox import usage
from surfcast.sandbox.child.messages import ENDED, MAX_THREADS, READY, STARTED, Jail, Order
from surfcast.sandbox.executor import AbandonedError, RunEnding, RunResult
from surfcast.sandbox.jail import stream_pipe
from surfcast.sandbox.template import Template
from surfcast.sandbox.usage import SleepClock

STDERR_TAIL_BYTES = 4096
_TICK_SECONDS = 0.04
# Most runs have ended by then, and are judged by their peak memory and what they left.
_FIRST_CHECK_SECONDS = 0.1
_START_SECONDS = 300

# How a run ended, and the words for it.
Breach = tuple[RunEnding, str]


def supervise(
    template: Template, order: Order, limits: Limits, abandoned: Callable[[], bool]
) -> RunResult:
    """Have the template fork a child for this order, and see it to its end."""
    with ExitStack() as ours:
        with ExitStack() as theirs:
            ticket, their_ticket = _socket_pair(ours, theirs)
            report, their_report = _socket_pair(ours, theirs)
            stdout, their_stdout = _pipe(ours, theirs, order["jail"], "dev/stdout")
            stderr, their_stderr = _pipe(ours, theirs, order["jail"], "dev/stderr")
            template.fork([their_ticket, their_report, their_stdout, their_stderr])
        # The order goes straight to the child. Later runs would inherit what the template had seen.
        with suppress(ConnectionError):  # There is no child, and the ticket says why.
            report.sendall(json.dumps(order).encode())
            report.shutdown(socket.SHUT_WR)
        run = _WatchedRun(ticket, report.fileno(), stdout, stderr, order, limits)
        return run.result(run.watch(abandoned))


def _socket_pair(ours: ExitStack, theirs: ExitStack) -> tuple[socket.socket, int]:
    """Our end, and the descriptor of theirs. Each stack closes its own end."""
    our_end, their_end = socket.socketpair()
    return ours.enter_context(our_end), theirs.enter_context(their_end).fileno()


def _pipe(ours: ExitStack, theirs: ExitStack, jail: Jail | None, name: str) -> tuple[int, int]:
    """The end that we read, and the end that they write. Each stack closes its own end."""
    reading, writing = stream_pipe(Path(jail["root"], name), jail["user_id"]) if jail else os.pipe()
    ours.callback(os.close, reading)
    theirs.callback(os.close, writing)
    return reading, writing


class _WatchedRun:
    """A run, as the grader hears of it on two sockets beside its standard output and error.

    The ticket comes from the template, so the program cannot touch it. It gives the child's pid,
    and later how it ended. The report comes from the child: READY once it is confined, and then a
    byte for each attempt at a socket. Only a child that never became ready is a sandbox's fault.
    """

    def __init__(
        self,
        ticket: socket.socket,
        report: int,
        stdout: int,
        stderr: int,
        order: Order,
        limits: Limits,
    ) -> None:
        self.ticket_socket = ticket
        jail = order["jail"]
        self.scratch = Path(jail["root"] + order["scratch"] if jail else order["scratch"])
        self.user_id = jail["user_id"] if jail else None
        self.limits = limits
        self.ticket = bytearray()
        self.report = bytearray()
        self.stdout = bytearray()
        self.stderr = bytearray()
        self.streams = {
            ticket.fileno(): self.ticket,
            report: self.report,
            stdout: self.stdout,
            stderr: self.stderr,
        }
        self.printed_bytes = 0
        self.started_at = time.monotonic()
        self.sleep = SleepClock()
        self.cpu_seconds = 0.0
        self.is_queued = False

    def watch(self, abandoned: Callable[[], bool]) -> Breach | None:
        """Read until the child has gone. Return the limit that it was killed for, if any."""
        breach = None
        next_check = self.started_at + _FIRST_CHECK_SECONDS
        with selectors.PollSelector() as selector:
            for descriptor in self.streams:
                selector.register(descriptor, selectors.EVENT_READ)
            while selector.get_map():
                for key, _ in selector.select(_TICK_SECONDS):
                    if not self._read(key.fd):
                        selector.unregister(key.fd)
                if self.ticket_socket.fileno() not in selector.get_map():
                    # The child is gone, or the template is: take only what is already written.
                    if not selector.select(0) or self.printed_bytes > self.limits.output_bytes:
                        break
                elif time.monotonic() >= next_check:
                    if abandoned() and not self.ticket:
                        raise AbandonedError
                    breach = breach or self._breach_while_running()
                    if breach or abandoned():
                        with suppress(OSError):
                            self.ticket_socket.shutdown(socket.SHUT_WR)  # asks for the kill
                    next_check = time.monotonic() + _TICK_SECONDS
        if abandoned():
            raise AbandonedError
        return breach

    def _read(self, descriptor: int) -> bool:
        try:
            block = os.read(descriptor, 64 * 1024)
        except ConnectionError:
            return False
        stream = self.streams[descriptor]
        if stream is self.report and not stream:
            self.started_at = time.monotonic()
            self.sleep = SleepClock()
        if stream is self.stdout or stream is self.stderr:
            self.printed_bytes += len(block)
        stream += block
        # READY and one more byte say all that the report has to say.
        del self.report[2:]
        del self.stdout[self.limits.output_bytes :]
        del self.stderr[:-STDERR_TAIL_BYTES]
        return bool(block)

    def _breach_while_running(self) -> Breach | None:
        seconds = time.monotonic() - self.started_at
        if not self.report and seconds > _START_SECONDS:
            raise GraderError(
                f"The sandbox did not start a run within {_START_SECONDS} s. "
                "Grade again when this machine is less busy."
            )
        if not self.report or len(self.ticket) != STARTED.size:
            return None
        (pid,) = STARTED.unpack(self.ticket)
        # Reading the maps of runs that only wait for a core would take that core from them.
        thorough = seconds > 1 and not self.is_queued
        now = usage.of_process(pid, self.scratch, self.limits.scratch_bytes, thorough, self.user_id)
        wants_a_core = any(thread.state == "R" for thread in now.states)
        self.is_queued = wants_a_core and now.cpu_seconds == self.cpu_seconds
        self.cpu_seconds = now.cpu_seconds
        if now.threads > MAX_THREADS:
            return RunEnding.memory, f"started over {MAX_THREADS} threads"
        self.sleep.look(now.states)
        if self.sleep.exceeds(self.limits.run_seconds):
            return RunEnding.timeout, f"slept or waited for over {self.limits.run_seconds:g} s"
        return self._breach(now.cpu_seconds, now.resident_bytes, now.unlinked_bytes)

    def _breach(
        self, cpu_seconds: float, resident_bytes: int, unlinked_bytes: int = 0
    ) -> Breach | None:
        limits = self.limits
        if cpu_seconds > limits.run_seconds:
            return RunEnding.timeout, f"ran over {limits.run_seconds:g} s of CPU time"
        if self.printed_bytes > limits.output_bytes:
            return RunEnding.output, f"printed over {_size(limits.output_bytes)}"
        if resident_bytes > limits.memory_bytes:
            return RunEnding.memory, f"used over {_size(limits.memory_bytes)} of memory"
        if usage.folder_exceeds(self.scratch, limits.scratch_bytes - unlinked_bytes):
            return self._scratch_full()
        return None

    def _scratch_full(self) -> Breach:
        return (
            RunEnding.scratch,
            f"overfilled its {_size(self.limits.scratch_bytes)} scratch folder",
        )

    def result(self, breach: Breach | None) -> RunResult:
        stderr_tail = self.stderr.decode(errors="replace")
        if len(self.ticket) == STARTED.size:
            (pid,) = STARTED.unpack(self.ticket)
            if pid < 0:  # The fork failed, and this is minus its errno.
                raise OSError(-pid, os.strerror(-pid))
        if len(self.ticket) != STARTED.size + ENDED.size:
            raise GraderError("The sandbox's template process died during a run: grade again.")
        if not self.report.startswith(READY):
            reason = stderr_tail.strip().rpartition("\n")[2] or "its process was killed"
            raise GraderError(
                f"The sandbox could not confine a run ({reason}). "
                "`surfcast doctor` says what this machine offers."
            )
        code, peak_bytes, cpu_seconds = ENDED.unpack_from(self.ticket, STARTED.size)
        outcome, detail = breach or self._breach(cpu_seconds, peak_bytes) or self._ending(code)
        return RunResult(
            outcome,
            detail,
            bytes(self.stdout),
            stderr_tail,
            tried_socket=self.report != READY or code == -signal.SIGSYS,
            seconds=time.monotonic() - self.started_at,
        )

    def _ending(self, code: int) -> Breach:
        if code == 0:
            return RunEnding.ok, "exited 0"
        if code > 0:
            return RunEnding.exit, f"exited {code}"
        if code == -signal.SIGXFSZ:
            return self._scratch_full()
        if code == -signal.SIGSYS:
            return RunEnding.crash, "was stopped as it opened a socket"
        names = {member.value: member.name for member in signal.Signals}
        return RunEnding.crash, f"was killed by {names.get(-code, f'signal {-code}')}"


def _size(count: int) -> str:
    return f"{count / 1024**3:g} GB" if count >= 1024**3 else f"{count / 1024**2:g} MB"
