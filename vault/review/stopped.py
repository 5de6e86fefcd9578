"""Opens the history of a node that is not running, with no write to its home and no lock.

SQLite makes files beside an index even to read it, and a lock would turn away a node that starts
meanwhile. So this reads a copy. Git's objects are safe to read at any time.
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from protocol.errors import LoremeshError
from protocol.versions import MERGE_VERSION
from vault.folder.holds import HoldTable
from vault.folder.records import Files
from vault.folder.tree import Stamp
from vault.history.commits import History
from vault.review.archive import Archive
from vault.store.git import Store
from vault.store.index import Index
from vault.store.staging import Objects


class IndexInUseError(Exception):
    """A node changed the index while it was being copied."""


@contextmanager
def stopped_archive(folder: Path, store_path: Path, index_path: Path) -> Iterator[Archive]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Store(store_path)) as store,
        closing(_copy_of(index_path, Path(scratch))) as index,
    ):
        history = History(index, Objects(store, index))
        yield Archive(history, folder, Files(index), HoldTable(index).load)


def _copy_of(path: Path, scratch: Path) -> Index:
    before = _stamps(path)
    for file in before:
        with suppress(FileNotFoundError):
            shutil.copyfile(file, scratch / file.name)
    if _stamps(path) != before:
        raise IndexInUseError
    with suppress(sqlite3.DatabaseError):
        if (index := Index(scratch / path.name)).fact("merge") == MERGE_VERSION:
            return index
        index.close()
    raise LoremeshError("The node must index its history first. Start it once: loremesh up")


def _stamps(path: Path) -> dict[Path, Stamp]:
    """Of the index, and of the log that a node leaves beside it if it is killed."""
    stamps = {}
    for file in (path, path.with_name(f"{path.name}-wal")):
        with suppress(FileNotFoundError):
            stamps[file] = Stamp.of(file.stat())
    return stamps
