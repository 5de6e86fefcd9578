"""Who last wrote a note, for other processes. It works whether or not the node is running."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from protocol.paths import normal
from vault.history.graph import Graph
from vault.history.notes import Notes
from vault.history.versions import Versions
from vault.store.index import Index


class Catalog:
    def __init__(self, index: Path) -> None:
        self._index = index

    def authors(self, paths: Iterable[str]) -> dict[str, str]:
        """The name of the node that last wrote each path, for those that are in history."""
        try:
            with closing(Index(self._index, read_only=True)) as index:
                return {path: name for path in paths if (name := _author(index, normal(path)))}
        except sqlite3.DatabaseError:  # there is no index yet, or the node is rebuilding it
            return {}

    def blob(self, path: str) -> str | None:
        """The blob that history has at a path now."""
        try:
            with closing(Index(self._index, read_only=True)) as index:
                return Notes(index).get(normal(path)).blob
        except sqlite3.DatabaseError:
            return None


def _author(index: Index, path: str) -> str | None:
    if not (note := Notes(index).get(path)).blob:
        return None
    graph = Graph(index)
    heads = Versions(index, graph).get(note.heads)
    last = max(heads, key=lambda head: (bool(head.blob), not head.joined, head.order))
    return graph.name_of(last.node)
