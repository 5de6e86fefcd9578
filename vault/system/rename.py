"""Replacing a file that another program may be writing at this moment."""

import ctypes
import errno
import fcntl
import os
import signal
import sys

from vault.system.libc import libc

_EXCHANGE = 2
_UNSUPPORTED = (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS)
if sys.platform == "darwin":
    _rename, _NO_REPLACE, _CWD = libc.renameatx_np, 4, -2
else:
    _rename, _NO_REPLACE, _CWD = libc.renameat2, 1, -100


def _rename_with(flag: int, source: str, target: str, folder: int | None) -> bool:
    """False where the file system lacks the flag, as NFS and exFAT do."""
    at = _CWD if folder is None else folder
    if _rename(_CWD, os.fsencode(source), at, os.fsencode(target), flag) == 0:
        return True
    code = ctypes.get_errno()
    if code in _UNSUPPORTED:
        return False
    raise OSError(code, os.strerror(code), target)


def exchange_atomically(source: str, target: str, folder: int | None) -> bool:
    """Swap two files. False, with nothing changed, where the disk cannot."""
    return _rename_with(_EXCHANGE, source, target, folder)


def move_new(source: str, target: str, folder: int | None = None) -> None:
    """Rename, but raise FileExistsError rather than replace.

    `target` is relative to the open `folder`, if one is given.
    """
    if not move_atomically(source, target, folder):
        # The race that remains here: a file created between these two steps is replaced.
        if os.access(target, os.F_OK, dir_fd=folder, follow_symlinks=False):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target)
        os.rename(source, target, dst_dir_fd=folder)


def move_atomically(source: str, target: str, folder: int | None) -> bool:
    """Rename without replacing. False where the disk has neither the flag nor hard links."""
    if _rename_with(_NO_REPLACE, source, target, folder):
        return True
    try:
        os.link(source, target, dst_dir_fd=folder, follow_symlinks=False)
    except OSError as error:
        if error.errno in (*_UNSUPPORTED, errno.EPERM):
            return False
        raise
    os.unlink(source)
    return True


def has_writer(descriptor: int) -> bool | None:
    """Whether a program has this file open for writing. None where the system cannot tell."""
    return _refuses_lease(descriptor, fcntl.F_RDLCK)


def is_open_elsewhere(descriptor: int) -> bool | None:
    """Whether a program has this file open at all. None where the system cannot tell."""
    return _refuses_lease(descriptor, fcntl.F_WRLCK)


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
