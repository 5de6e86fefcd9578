"""Swaps two files, so that whatever was last saved at one name is still there to look at.

Most disks do it in one step. On exFAT, NFS and SMB the old file is moved aside first, and for a
moment its name is free. A script that appends just then makes a new file, the newcomer. It is never
replaced: it is moved aside too, and what it holds is added to the old file.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from vault.system.durable import flush
from vault.system.rename import exchange_atomically, has_writer, move_atomically, move_new

_COPIED_BYTES = 32 * 2**20  # to copy a larger file would hold up the others
_ATTEMPTS = 100
_OPEN_SECONDS, _BLIND_SECONDS = 2.0, 0.1  # the wait for a newcomer's writer


def exchange(source: str, target: str, folder: int | None = None) -> None:
    """`target` is relative to the open `folder`, if one is given."""
    if exchange_atomically(source, target, folder):
        return
    aside = f"{source}~"
    os.rename(target, aside, src_dir_fd=folder)
    try:
        for _ in range(_ATTEMPTS):
            with suppress(FileExistsError):
                _place(source, target, folder)
                break
            _take_newcomer(source, target, folder)
        else:
            move_new(source, target, folder)
    except OSError:
        undo_exchange(source, target, folder)
        raise
    os.rename(aside, source)


def undo_exchange(source: str, target: str, folder: int | None) -> None:
    """Put back the old file, `source~`, of an exchange that was cut short while `source` stood."""
    if os.path.lexists(f"{source}+~"):
        _add_newcomer(source)
    if os.access(target, os.F_OK, dir_fd=folder, follow_symlinks=False):
        _take_newcomer(source, target, folder)
    move_new(f"{source}~", target, folder)


def _place(source: str, target: str, folder: int | None) -> None:
    """Put the new file at the free name. FileExistsError if a newcomer was there first."""
    if move_atomically(source, target, folder):
        return
    if (status := os.stat(source)).st_size > _COPIED_BYTES:
        move_new(source, target, folder)
        return
    # On any disk, this creates a file without replacing one.
    data, flags = Path(source).read_bytes(), os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND
    with open(os.open(target, flags, status.st_mode & 0o777, dir_fd=folder), "ab") as file:
        file.write(data)
        file.flush()
        if data and file.tell() != len(data):  # a script appended before we could write
            raise FileExistsError(target)
        os.utime(file.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
        flush(file.fileno())


def _take_newcomer(source: str, target: str, folder: int | None) -> None:
    with suppress(FileNotFoundError):
        os.rename(target, f"{source}+~", src_dir_fd=folder)
        _add_newcomer(source)


def _add_newcomer(source: str) -> None:
    """Make the old file what it would be, had the newcomer's writer found it in its place.

    The race that remains: what that writer adds after the wait is lost.
    """
    old, newcomer = Path(f"{source}~"), Path(f"{source}+~")
    with open(os.open(newcomer, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        _wait_for_writer(file.fileno())
        is_large = max(os.fstat(file.fileno()).st_size, old.stat().st_size) > 2 * _COPIED_BYTES
        written = b"" if is_large else file.read()
    if not is_large and os.path.getsize(source) <= _COPIED_BYTES:
        ours = Path(source).read_bytes()  # it may be our own copy, whole or cut short
        written = b"" if ours.startswith(written) else written.replace(ours, b"", 1)
    if is_large or _is_whole_save(written, old.read_bytes()):
        newcomer.rename(old)
        return
    with old.open("ab") as file:
        file.write(written)
        file.flush()
        flush(file.fileno())
    newcomer.unlink()


def _is_whole_save(written: bytes, old: bytes) -> bool:
    """Whether these bytes are a new version of the old ones, and not lines to follow them."""
    lines = set(old.splitlines())
    is_binary = bool(written) and (b"\0" in written or b"\0" in old)
    return is_binary or 2 * len(lines.intersection(written.splitlines())) > len(lines)


def _wait_for_writer(descriptor: int) -> None:
    deadline = time.monotonic() + _OPEN_SECONDS
    time.sleep(_BLIND_SECONDS if has_writer(descriptor) is None else 0.002)  # it may be opening
    while has_writer(descriptor) and time.monotonic() < deadline:
        time.sleep(0.001)
