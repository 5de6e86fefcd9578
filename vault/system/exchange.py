"""Swaps two files, so that whatever was last saved at one name is still there to look at.

Most disks do it in one step. On exFAT, NFS and SMB the old file is moved aside first, and for a
moment its name is free. A script that appends just then makes a new file, the newcomer. It is never
replaced: it is moved aside too, and what it holds is added to the old file.
"""

import os
from contextlib import suppress
from pathlib import Path

from vault.system.durable import flush
from vault.system.openers import Openers
from vault.system.rename import (
    append,
    exchange_atomically,
    move_atomically,
    move_new,
    wait_for_writer,
)

_COPIED_BYTES = 32 * 2**20  # to copy a larger file would hold up the others
_READ_BYTES = 2 * _COPIED_BYTES
_ATTEMPTS = 100
_STILL_OPEN = ".open~"  # a folder of newcomers, each with a suffix that counts the bytes taken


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


def create(source: str, target: str, folder: int | None) -> None:
    """Move our own new file to a name that should be free. FileExistsError if it is not."""
    _place(source, target, folder)
    Path(source).unlink(missing_ok=True)


def undo_create(source: str, target: str, folder: int | None) -> None:
    """Remove what a `create` that was cut short left: a start of `source`, which still stands."""
    with open(
        os.open(target, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb"
    ) as file:
        left, is_open = file.read(_READ_BYTES), Openers().write_to(file.fileno())
    with open(source, "rb") as file:
        if not is_open and len(left) < _READ_BYTES and file.read(len(left)) == left:
            os.unlink(target, dir_fd=folder)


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
    """Make the old file what it would be, had the newcomer's writer found it in its place."""
    old, newcomer = Path(f"{source}~"), Path(f"{source}+~")
    with open(os.open(newcomer, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        is_open = wait_for_writer(file.fileno())
        written = file.read(_READ_BYTES)
    taken = len(written)
    if os.path.getsize(source) <= _COPIED_BYTES:
        ours = Path(source).read_bytes()  # it may be our own copy, whole or cut short
        written = b"" if ours.startswith(written) else written.replace(ours, b"", 1)
    with old.open("rb") as file:
        is_whole_save = taken == _READ_BYTES or _is_whole_save(written, file.read(_READ_BYTES))
    if is_whole_save:
        newcomer.rename(old)
        return
    append(str(old), written)
    if is_open:
        (still_open := Path(source + _STILL_OPEN)).mkdir(exist_ok=True)
        newcomer.rename(still_open / f"{os.urandom(8).hex()}.{taken}")
    else:
        newcomer.unlink()


def add_later_writes(displaced: str) -> bool:
    """Add to an exchange's old file what its newcomers have gained. True while one is open."""
    if not os.path.isdir(still_open := displaced + _STILL_OPEN):
        return False
    for newcomer in list(Path(still_open).iterdir()):
        with newcomer.open("rb") as file:
            is_open = Openers().write_to(file.fileno())
            file.seek(int(newcomer.suffix[1:]))
            append(displaced, file.read())
            taken = file.tell()
        if is_open:
            newcomer.rename(newcomer.with_suffix(f".{taken}"))
        else:
            newcomer.unlink()
    if os.listdir(still_open):
        return True
    os.rmdir(still_open)
    return False


def _is_whole_save(written: bytes, old: bytes) -> bool:
    """Whether these bytes are a new version of the old ones, and not lines to follow them."""
    lines = set(old.splitlines())
    is_binary = bool(written) and (b"\0" in written or b"\0" in old)
    return is_binary or 2 * len(lines.intersection(written.splitlines())) > len(lines)
