"""What a child gives up, for good, before it reads its task."""

import ctypes
import errno
import fcntl
import math
import mmap
import os
import resource
import signal
import sys
import zoneinfo
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import landlock  # type: ignore[import-untyped]

from sqlduel_sandbox.protocol import CannotConfineError
from sqlduel_sandbox.wire import MEMORY_BYTES

_PR_SET_PDEATHSIG = 1
_PR_SET_DUMPABLE = 4

# Enough to compute and to import. Nothing here makes a socket, process or thread, sends a signal or changes a limit.
_SYSTEM_CALLS = (
    *("read", "readv", "pread64", "write", "writev", "lseek", "close", "getdents64", "getcwd"),
    *("stat", "lstat", "fstat", "newfstatat", "statx"),
    *("brk", "mmap", "mremap", "munmap", "mprotect", "futex"),
    *("clock_gettime", "gettimeofday", "clock_nanosleep", "nanosleep", "restart_syscall"),
    *("select", "pselect6", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn"),
    *("getpid", "gettid", "getrandom", "exit", "exit_group"),
)
_PACKAGES = ("pandas", "numpy", "dateutil", "tzdata")


class Confinement:
    """Prepared once in the runner, and applied in each child."""

    def __init__(self, seconds: float, *, in_container: bool) -> None:
        self._runner = os.getpid()
        self._prctl = ctypes.CDLL(None).prctl
        self._load_filter = _system_call_filter()
        stdlib = str(Path(os.__file__).parent)
        self._standard_library = [entry for entry in sys.path if entry == stdlib or entry.endswith("/lib-dynload")]
        self._files = _readable_files(self._standard_library, optional=in_container)
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
        self._limits = {
            resource.RLIMIT_AS: in_use + MEMORY_BYTES,
            resource.RLIMIT_CPU: math.ceil(seconds) + 5,  # only for a runner that fails to keep the clock
            resource.RLIMIT_NOFILE: 64,
            resource.RLIMIT_FSIZE: 0,
            resource.RLIMIT_CORE: 0,
        }
        # Children inherit this: no core dump holds their rows, and /proc shows nothing of one to another.
        self._prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)

    def apply(self, keep: set[int]) -> None:
        """Confine this process, leaving it no open file but those in `keep`."""
        self._prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        if os.getppid() != self._runner:
            raise ProcessLookupError("The runner has gone.")
        os.environ.clear()
        sys.path[:] = self._standard_library
        nothing = os.open(os.devnull, os.O_RDWR)
        for standard in range(3):
            os.dup2(nothing, standard)
        if self._files:
            ctypes.set_errno(0)  # the library reads errno even after a call that worked
            self._files.apply()
        for below, above in pairwise([2, *sorted(keep), 1024]):
            os.closerange(below + 1, above)
        for limit, wanted in self._limits.items():
            ceiling = resource.getrlimit(limit)[1]
            value = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
            resource.setrlimit(limit, (value, value))
        self._load_filter()


def _system_call_filter() -> Callable[[], object]:
    try:
        import pyseccomp as seccomp  # type: ignore[import-untyped]
    except (RuntimeError, OSError) as error:
        raise CannotConfineError("The sandbox needs libseccomp: install libseccomp2 or libseccomp.") from error
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    for name in _SYSTEM_CALLS:
        rules.add_rule(seccomp.ALLOW, name)
    writing = os.O_ACCMODE | os.O_CREAT | os.O_TRUNC
    rules.add_rule(seccomp.ALLOW, "open", seccomp.Arg(1, seccomp.MASKED_EQ, writing, 0))
    rules.add_rule(seccomp.ALLOW, "openat", seccomp.Arg(2, seccomp.MASKED_EQ, writing, 0))
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL):  # F_SETOWN would send signals
        rules.add_rule(seccomp.ALLOW, "fcntl", seccomp.Arg(1, seccomp.EQ, command))
    for advice in (mmap.MADV_DONTNEED, mmap.MADV_HUGEPAGE):  # for root, others reach shared pages
        rules.add_rule(seccomp.ALLOW, "madvise", seccomp.Arg(2, seccomp.EQ, advice))
    return lambda: rules.load()


def _readable_files(standard_library: list[str], *, optional: bool) -> landlock.Ruleset | None:
    """A container holds none of the user's files, so there a kernel without Landlock will do."""
    ctypes.set_errno(0)
    try:
        rules = landlock.Ruleset()
    except (landlock.LandlockError, ValueError) as error:  # ValueError: it trips on some kernels' version numbers
        if optional:
            return None
        raise CannotConfineError("The local sandbox needs Linux 5.13 or later with Landlock enabled.") from error
    packages = [path for name in _PACKAGES if name in sys.modules for path in sys.modules[name].__path__]
    folders = [*standard_library, *packages, *zoneinfo.TZPATH]
    reading = landlock.FSAccess.READ_FILE | landlock.FSAccess.READ_DIR
    for folder in folders:
        if Path(folder).is_dir():
            ctypes.set_errno(0)
            rules.allow(folder, rules=reading)
    return rules
