"""The filters on the system calls of an agent's commands, compiled for seccomp."""

import errno
import fcntl
import socket

from seccompy import Action, Filter

from surfcast.sandbox.child.filters import ATTRIBUTE_CALLS, HARMLESS_CALLS, bits, native

# Beyond a run's. The user's own permissions keep each of these inside its jail.
_SHELL_CALLS = """
    open openat openat2 creat close close_range dup2 dup3 fcntl ioctl getdents statfs fstatfs
    preadv2 pwritev2 splice tee fallocate fadvise64 sync_file_range truncate mknod mknodat
    link linkat symlink symlinkat chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat
    utime utimes utimensat futimesat mmap madvise mincore futex set_tid_address arch_prctl
    fork vfork execve execveat wait4 waitid kill tkill tgkill rt_sigqueueinfo pidfd_open
    getpgid getpgrp getsid getresuid getresgid setuid setgid setresuid setresgid capget
    prlimit64 setrlimit getpriority setpriority sched_yield sched_setaffinity sched_getparam
    sched_getscheduler sched_get_priority_min sched_get_priority_max
    timer_create timer_settime timer_gettime timer_delete timerfd_create timerfd_settime signalfd4
    epoll_create eventfd sendmsg recvmsg setsockopt shutdown
"""
_NEW_NAMESPACES = 0x7E020080
_PR_SET_NAME, _PR_GET_NAME = 15, 16
_EVERY_PROCESS = 0xFFFFFFFF


def _keep_shared_files_silent(rules: Filter) -> None:
    """A command shares the libraries and the data with other episodes, and with graded runs."""
    # A watch or a lease would tell it whenever a graded run, which knows the truth, opens a file.
    for number in native("inotify_init inotify_init1 fanotify_init"):
        rules.errno(number, errno.ENOSYS)
    for command in (fcntl.F_NOTIFY, fcntl.F_SETLEASE):
        rules.errno("fcntl", errno.EINVAL, args=[bits(1, command)])
    # Others could see its locks. As in a graded run, taking one succeeds and does nothing.
    rules.errno("flock", 0)
    for command in (fcntl.F_SETLK, fcntl.F_SETLKW, fcntl.F_OFD_SETLK, fcntl.F_OFD_SETLKW):
        rules.errno("fcntl", 0, args=[bits(1, command)])


def for_bubblewrap() -> bytes:
    """Namespaces keep a command away from all else, so any other call is allowed."""
    rules = Filter(default=Action.ALLOW)
    _keep_shared_files_silent(rules)
    return rules.program


def for_a_jail() -> bytes:
    """Any call that it does not name fails as if the kernel did not have it."""
    rules = Filter(default=Action.ERRNO | errno.ENOSYS)
    _keep_shared_files_silent(rules)
    # The network and abstract sockets are the container's. A connected pair reaches neither.
    rules.errno("socket", errno.EACCES)
    rules.allow("socketpair", args=[bits(0, socket.AF_UNIX), bits(1, socket.SOCK_STREAM, 0xF)])
    rules.allow("clone", args=[bits(0, 0, _NEW_NAMESPACES)])
    for option in (_PR_SET_NAME, _PR_GET_NAME):
        rules.allow("prctl", args=[bits(0, option)])
    # No process leaves the command's group, so that one signal ends them all. A program such as
    # `timeout` then believes that it has a group of its own, so a signal to that does nothing.
    rules.errno("setsid", 0)
    rules.errno("setpgid", 0)
    rules.errno("kill", 0, args=[bits(0, 0)])
    rules.errno("kill", errno.EPERM, args=[bits(0, _EVERY_PROCESS)])
    for number in native(f"{ATTRIBUTE_CALLS} setxattr lsetxattr fsetxattr"):
        rules.errno(number, errno.ENOTSUP)
    for number in native(HARMLESS_CALLS + _SHELL_CALLS):
        rules.allow(number)
    return rules.program
