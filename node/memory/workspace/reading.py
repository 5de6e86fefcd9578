"""Reaching and reading files that others made, which may be links, pipes or huge."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from node.memory.workspace.refusal import RefusedError
from protocol.limits import MIB
from protocol.workspace_limits import PRIVATE_FILE_BYTES


def inside(root: Path, name: str) -> Path:
    """The path of `name` under `root`, provided that no step of it leads anywhere else."""
    if "\0" in name or any(part in ("", ".", "..") for part in name.split("/")):
        raise RefusedError("sandbox", f"{name!r} is not a plain path inside {root}.")
    if not root.is_dir():
        raise RefusedError("missing", f"The folder {root} is missing. Nothing was changed.")
    path = root.resolve() / name
    if os.path.realpath(path) != str(path) or path.is_symlink():
        raise RefusedError("sandbox", f"{name} is reached through a symlink, which is not allowed.")
    return path


def read_plain(path: Path | str, limit: int = PRIVATE_FILE_BYTES) -> bytes | None:
    """A regular file's bytes, or None if there is none. A FIFO does not block it."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except FileNotFoundError:
        return None
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise RefusedError("sandbox", f"{path} is not a regular file.")
        if status.st_size > limit:
            raise RefusedError("size", f"{path} is larger than {limit // MIB} MiB.")
        with open(descriptor, "rb", closefd=False) as file:
            return file.read()
    finally:
        os.close(descriptor)


def read_or_empty(path: Path | str) -> bytes:
    """A file's bytes, or none if it cannot be read. The check reports such a file."""
    with suppress(OSError, RefusedError):
        return read_plain(path) or b""
    return b""
