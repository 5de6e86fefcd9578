"""Locks between processes."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from node.home import Home
from node.memory.workspace.refusal import RefusedError
from protocol.workspace_limits import TASK_LOCK_SECONDS

ABANDONED_SECONDS = 30


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock file against other processes and threads. It is freed if its process ends."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def write_lock(home: Home) -> AbstractContextManager[None]:
    """The lock for each change to a workspace or its backups. It is not re-entrant."""
    return locked(home.memory / "write.lock")


@contextmanager
def lock_folder(path: Path) -> Iterator[None]:
    """Hold the lock that OpenClaw's own task writers use: whoever makes the folder has it."""
    deadline = time.monotonic() + TASK_LOCK_SECONDS
    path.parent.mkdir(exist_ok=True)
    while True:
        with suppress(FileExistsError):
            path.mkdir()
            break
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                path.rmdir()
        if time.monotonic() > deadline:
            raise RefusedError(
                "busy", f"Another program holds {path}. Try again, or remove it if none does."
            )
        time.sleep(0.005)
    try:
        yield
    finally:
        with suppress(OSError):
            path.rmdir()
