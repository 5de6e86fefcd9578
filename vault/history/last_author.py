"""Who wrote what, for other processes. It works whether or not the node is running."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import msgspec

from protocol.paths import normal
from vault.history.edits import Edit, Note


class Catalog:
    def __init__(self, index: Path) -> None:
        self._index = index

    def authors(self, paths: Iterable[str]) -> dict[str, str]:
        """The name of the node that last wrote each path, for those that are in history."""
        try:
            with closing(sqlite3.connect(f"{self._index.as_uri()}?mode=ro", uri=True)) as index:
                return {path: name for path in paths if (name := _author(index, normal(path)))}
        except sqlite3.DatabaseError:  # there is no index yet, or the node is rebuilding it
            return {}


def _author(index: sqlite3.Connection, path: str) -> str | None:
    row = index.execute(
        "SELECT data FROM notes WHERE path = ? AND blob NOT NULL", [path]
    ).fetchone()
    if not row:
        return None
    heads = [
        msgspec.msgpack.decode(data, type=Edit)
        for head in msgspec.msgpack.decode(row[0], type=Note).heads
        for (data,) in index.execute("SELECT data FROM edits WHERE id = ?", [head])
    ]
    last = max(heads, key=lambda head: (bool(head.blob), not head.joined, head.order))
    return str(index.execute("SELECT name FROM authors WHERE node = ?", [last.node]).fetchone()[0])
