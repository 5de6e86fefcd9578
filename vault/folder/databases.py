"""Recognises SQLite and DuckDB files that are in use, and the side files that belong to them.

A database and its log only make sense together and on one machine. Sending one that is open, or
replacing it, loses rows that were committed.
"""

import os
import re
from contextlib import suppress

from vault.folder.holds import Hold
from vault.folder.tree import Folder
from vault.system.openers import Openers

IN_USE = Hold(
    "database",
    "It is a database in use, so it is neither sent nor replaced. Close its program; if that "
    "crashed, open and close the database once.",
)
_SIDE_FILE = re.compile(r"(.*[^/])(?:-wal|-shm|-journal|-mj[0-9A-F]{9}|\.wal)", re.DOTALL)
_EXTENSION = re.compile(r"\.\w+\Z")
_SIGNATURE = re.compile(rb"SQLite format 3\0|.{8}DUCK", re.DOTALL)
_SMALLEST_PAGE = 512


def database_of(folder: Folder, spelling: str) -> str | None:
    """The database whose side file this is, if it is one. `travel-journal` may be a note."""
    if not (side := _SIDE_FILE.fullmatch(spelling)):
        return None
    is_side_file = _EXTENSION.search(side[1]) or _SIGNATURE.match(_start_of(folder, side[1]))
    return side[1] if is_side_file else None


def is_in_use(folder: Folder, spelling: str, size: int) -> bool:
    """Whether the file is a database that a program has open, or that has rows in its log."""
    if not size or size % _SMALLEST_PAGE:
        return False
    is_plain = _SIGNATURE.match(_start_of(folder, spelling))
    if not is_plain and not _start_of(folder, f"{spelling}-shm"):  # an encrypted one has only this
        return False
    # A log that has been used up is empty, or starts with zeros.
    logs = (_start_of(folder, spelling + ending) for ending in ("-wal", "-journal", ".wal"))
    if any(start.strip(b"\0") for start in logs):
        return True
    with suppress(OSError), open(folder.open(spelling), "rb", buffering=0) as file:
        is_open = Openers().use(file.fileno())
        return bool(folder.status(f"{spelling}-shm")) if is_open is None else is_open
    return False


def _start_of(folder: Folder, spelling: str) -> bytes:
    try:
        descriptor = folder.open(spelling)
    except OSError:
        return b""
    try:
        return os.read(descriptor, 16)
    except OSError:
        return b""
    finally:
        os.close(descriptor)
