"""Writes that survive a crash: whole or not at all."""

import errno
import fcntl
import os
import sys
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

from vault.system.libc import checked, libc

_UNSUPPORTED = (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY)
_FLUSHED_ONE_BY_ONE = 8


def flush(descriptor: int) -> None:
    """On macOS, fsync stops at the drive's cache. Over SMB it is all that there is."""
    if full := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full)
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
    os.fsync(descriptor)


def start_flush(descriptor: int, offset: int, length: int) -> None:
    """Set the disk to work on bytes that were just written, so that `flush` waits less."""
    if sys.platform == "linux":
        with suppress(OSError):  # it is only advice
            os.posix_fadvise(descriptor, offset, length, os.POSIX_FADV_DONTNEED)


def uncache(path: Path) -> None:
    """Free the memory that holds a flushed file, for the next file to use."""
    _call_on_first([path], lambda descriptor: start_flush(descriptor, 0, 0))


def flush_path(path: Path | str) -> None:
    _call_on(path, flush)


def flush_all(paths: Collection[Path | str]) -> None:
    """Flush files or folders of one disk, with one wait for the drive. Any may have gone."""
    if sys.platform == "linux" and len(paths) > _FLUSHED_ONE_BY_ONE:
        _call_on_first(paths, lambda descriptor: checked(libc.syncfs(descriptor)))
        return
    for path in paths:  # macOS's sync(2) would return before the data is written
        _call_on_first([path], os.fsync)
    if hasattr(fcntl, "F_FULLFSYNC"):
        _call_on_first(paths, flush)  # which empties the drive's cache of them all


def _call_on_first(paths: Iterable[Path | str], call: Callable[[int], object]) -> None:
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError):
            return _call_on(path, call)
    return None


def _call_on(path: Path | str, call: Callable[[int], object]) -> None:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        call(descriptor)
    finally:
        os.close(descriptor)


def write_file(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replace a file that only Loremesh writes. Users' files need `vault.system.rename` as well."""
    temporary = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            flush(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    flush_path(path.parent)
