"""Finds out whether another program has a file open."""

import errno
import fcntl
import os
import signal
import sys
from functools import cached_property

from vault.system.libproc import OpenFile, open_files


def has_writer(descriptor: int) -> bool | None:
    """Whether a program has this file open for writing. None where there is no quick way to tell.

    It is quick enough to ask at each save. `Openers` also has an answer on macOS.
    """
    return _refuses_lease(descriptor, fcntl.F_RDLCK)


class Openers:
    """Answers also on macOS, where that takes a look through every program's open files.

    The look is taken at the first question and serves the later ones, so keep it only briefly.
    An answer is None where the system cannot tell, as on NFS.
    """

    def write_to(self, descriptor: int) -> bool | None:
        if sys.platform == "darwin":
            return any(file.is_written for file in self._others(descriptor))
        return has_writer(descriptor)

    def use(self, descriptor: int) -> bool | None:
        """Whether one has the file open at all."""
        if sys.platform == "darwin":
            return bool(self._others(descriptor))
        return _refuses_lease(descriptor, fcntl.F_WRLCK)

    def _others(self, descriptor: int) -> list[OpenFile]:
        status, own = os.fstat(descriptor), (os.getpid(), descriptor)
        return [f for f in self._files if f.is_of(status) and (f.pid, f.descriptor) != own]

    @cached_property
    def _files(self) -> list[OpenFile]:
        return list(open_files())


def _refuses_lease(descriptor: int, kind: int) -> bool | None:
    if sys.platform != "linux":
        return None
    try:
        # A lease that is broken raises a signal, and the default one, SIGIO, would end us.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, kind)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return True if error.errno == errno.EAGAIN else None
    return False
