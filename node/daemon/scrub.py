"""Takes erased texts out of what a home keeps beside the vault's history."""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

from node.home import Home
from protocol.limits import MIB
from vault.system.durable import flush
from vault.vault import find_all


def scrub(home: Home, texts: Collection[bytes]) -> None:
    """Delete the search index, which is built again, and blank the texts in backups and logs."""
    for index in home.memory.glob("search-*.db*"):
        index.unlink(missing_ok=True)
    for path in [*home.memory.rglob("*"), *home.path.glob(f"{home.log.name}*")] if texts else ():
        with suppress(FileNotFoundError):
            if path.is_file():
                _blank(path, texts)


def _blank(path: Path, texts: Collection[bytes]) -> None:
    """In place, as another process may have the file open to add to it."""
    with path.open("rb") as file:
        places = set(find_all(iter(partial(file.read, MIB), b""), texts))
    if places:
        with path.open("r+b") as file:
            for start, length in places:
                os.pwrite(file.fileno(), b"*" * length, start)
            flush(file.fileno())
