"""Replacing a file that another program may be writing at this moment."""

import ctypes
import errno
import os
import sys
import time

from vault.system.durable import flush
from vault.system.libc import libc
from vault.system.openers import Openers

_EXCHANGE = 2
_OPENING_SECONDS, _OPEN_SECONDS, _BLIND_SECONDS = 0.002, 2.0, 0.1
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
    if move_atomically(source, target, folder):
        return
    # An empty file claims the name, so a program that opens it meanwhile writes where we can look.
    # The race that remains: a file that is renamed to it between these two steps is replaced.
    claim = os.open(target, os.O_RDONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
    with open(claim, "rb") as file:
        os.rename(source, target, dst_dir_fd=folder)
        wait_for_writer(claim)
        append(target, file.read(), folder)


def append(name: str, data: bytes, folder: int | None = None) -> None:
    """Add to the end of a file that exists, and flush it."""
    if data:
        with open(os.open(name, os.O_WRONLY | os.O_APPEND, dir_fd=folder), "ab") as file:
            file.write(data)
            file.flush()
            flush(file.fileno())


def wait_for_writer(descriptor: int) -> bool:
    """Give a program that has just opened this file time to close it. True if it has not."""
    deadline = time.monotonic() + _OPEN_SECONDS
    time.sleep(_OPENING_SECONDS)
    while (writing := Openers().write_to(descriptor)) and time.monotonic() < deadline:
        time.sleep(0.001)
    if writing is None:
        time.sleep(_BLIND_SECONDS)
    return bool(writing)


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
