"""Changing a file that its owner, or an agent, may be writing at the same moment."""

import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from node.memory.workspace.reading import read_plain
from node.memory.workspace.refusal import RefusedError
from protocol.workspace_limits import OPEN_FILE_SECONDS
from vault.system.durable import flush, flush_path
from vault.system.exchange import exchange
from vault.system.openers import Openers
from vault.system.rename import move_new

ATTEMPTS = 50

Change = Callable[[bytes | None], bytes | None]  # None: there is no file


def append(path: Path, data: bytes) -> None:
    with open(_open_to_append(path), "ab") as file:
        file.write(data)
        file.flush()
        flush(file.fileno())


def _open_to_append(path: Path) -> int:
    """Open the file without blocking on a pipe, but wait for a lease on it to end.

    The node takes one for a moment each time it asks whether a note is still being written.
    """
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
    deadline = time.monotonic() + OPEN_FILE_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return os.open(path, flags, 0o666)
        time.sleep(0.001)
    raise RefusedError("busy", f"Another program holds a lease on {path}. Try again.")


def rewrite(
    path: Path,
    change: Change,
    keep: Callable[[bytes], object],
    *,
    keep_mtime: bool = False,
    mode: int = 0o666,
) -> tuple[bytes | None, bytes | None]:
    """Apply `change` atomically and return the bytes before and after.

    `keep` is handed every version before it goes. `change` runs again if another program replaces
    the text meanwhile; what one appends meanwhile is carried over. One race remains: a program
    that saves a text which it read before our change undoes that change, as with any editor.
    """
    for _ in range(ATTEMPTS):
        if (closed := _closed(path)) is False:
            raise RefusedError("busy", f"Another program has {path} open for writing. Try again.")
        old = read_plain(path)
        new = change(old)
        if new == old:
            return old, new
        if old is not None:
            keep(old)
        if closed is None and old and new and new.startswith(old) and not keep_mtime:
            append(path, new[len(old) :])  # a swap would cut off a program that has it open
            return old, new
        with suppress(FileExistsError, FileNotFoundError):  # it came or went meanwhile
            if _replace(path, old, new, keep, keep_mtime, mode):
                return old, new
    raise RefusedError("busy", f"Another program keeps rewriting {path}. Try again.")


def _replace(
    path: Path,
    old: bytes | None,
    new: bytes | None,
    keep: Callable[[bytes], object],
    keep_mtime: bool,
    mode: int,
) -> bool:
    """Swap `new` in for `old`. If the file was rewritten meanwhile, leave it and return False."""
    spare = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        if new is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            _prepare(spare, new, None if old is None else path.stat(), keep_mtime, mode)
        if old is None:
            move_new(str(spare), str(path))
            flush_path(path.parent)
            return True
        if not (read_plain(path) or b"").startswith(old):
            spare.unlink(missing_ok=True)
            return False
        if new is None:
            os.rename(path, spare)
        else:
            exchange(str(spare), str(path))
    except BaseException:
        spare.unlink(missing_ok=True)
        raise
    # From here on `spare` is the displaced file, so it stays on disk if anything fails.
    flush_path(path.parent)
    finished = _closed(spare) is not False
    displaced = read_plain(spare) or b""
    done = finished and displaced.startswith(old)
    if not done:
        put_back = move_new if new is None else exchange
        put_back(str(spare), str(path))
        _closed(spare)
        if (ours := read_plain(spare)) not in (None, new):
            keep(ours or b"")
            if new is not None and ours is not None and ours.startswith(new):
                append(path, ours[len(new) :])
    elif displaced != old:
        append(path, displaced[len(old) :])
    spare.unlink(missing_ok=True)
    return done


def _prepare(
    spare: Path, data: bytes, like: os.stat_result | None, keep_mtime: bool, mode: int
) -> None:
    first = 0o600 if like else mode
    with open(spare, "xb", opener=lambda name, flags: os.open(name, flags, first)) as file:
        file.write(data)
        file.flush()
        if like:
            os.fchmod(file.fileno(), stat.S_IMODE(like.st_mode))
            if keep_mtime:
                os.utime(file.fileno(), ns=(like.st_atime_ns, like.st_mtime_ns))
        flush(file.fileno())


def _closed(path: Path) -> bool | None:
    """Wait for others to finish writing. False if they do not; None if the system cannot tell."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except FileNotFoundError:
        return True
    try:
        deadline = time.monotonic() + OPEN_FILE_SECONDS
        while writing := Openers().write_to(descriptor):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.001)
        return None if writing is None else True
    finally:
        os.close(descriptor)
