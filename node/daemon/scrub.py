"""Takes erased texts out of what a home keeps beside the vault's history."""

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from node.home import Home
from protocol.limits import MIB
from vault.system.durable import flush
from vault.vault import find_all

_SEARCH_INDEX = "search-*.db*"


def scrub(home: Home, texts: Collection[bytes]) -> None:
    """Delete the search index, which is built again, and blank the texts in backups and logs."""
    for index in home.memory.glob(_SEARCH_INDEX):
        index.unlink(missing_ok=True)
    for path in files_with(home, texts):
        with suppress(FileNotFoundError), path.open("r+b") as file:
            # In place, as another process may have the file open to add to it.
            for start, length in set(_places(path, texts)):
                os.pwrite(file.fileno(), b"*" * length, start)
            flush(file.fileno())


def files_with(home: Home, texts: Collection[bytes]) -> list[Path]:
    """The backups and logs that hold one of these texts."""
    paths = [*home.memory.rglob("*"), *home.path.glob(f"{home.log.name}*")] if texts else []
    return [path for path in paths if not path.match(_SEARCH_INDEX) and holds(path, texts)]


def holds(path: Path, texts: Collection[bytes]) -> bool:
    """Whether this is a plain file with one of these texts."""
    with suppress(FileNotFoundError):
        return stat.S_ISREG(path.lstat().st_mode) and any(_places(path, texts))
    return False


def _places(path: Path, texts: Collection[bytes]) -> Iterator[tuple[int, int]]:
    with path.open("rb") as file:
        yield from find_all(iter(partial(file.read, MIB), b""), texts)
