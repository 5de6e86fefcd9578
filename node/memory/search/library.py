"""Keeps the index in step with the files, and searches it."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from node.home import Home
from node.memory.search.finding import Hit, Scope, find
from node.memory.search.index import Index, Shelf
from node.memory.search.shelves import INSTALLED, Elsewhere, Found, Shelves, place_in, storable
from node.memory.workspace.layout import ARCHIVE
from node.memory.workspace.locks import locked
from protocol.errors import LoremeshError

if TYPE_CHECKING:
    from node.memory.search.changes import Changes

T = TypeVar("T")
INDEX = "search-2.db"  # numbered by its schema and its tokens
FULL_PASS_SECONDS = 300  # events are hints, and some get lost


class Results(NamedTuple):
    hits: list[Hit]
    all_words: bool
    problems: dict[str, str]  # why each private file that was not searched was not


class Library:
    """Searches private memory and a vault, from any thread.

    If `watching`, a search looks only at the files that changed since the last one.
    """

    def __init__(self, home: Home, workspace: Path, vault: Path, *, watching: bool) -> None:
        self._path = home.memory / INDEX
        self._shelves = Shelves(workspace, vault)
        self._lock = threading.Lock()
        self._index: Index | None = None
        self._passed_at: dict[Shelf, float] = {}  # when all of a shelf was last looked at
        self._written: set[str] = set()
        self._changes: dict[Shelf, Changes] = {}
        if watching:
            from node.memory.search import changes

            self._changes = {
                "vault": changes.Changes(vault),
                "memory": changes.Changes(workspace / ARCHIVE),
                "workspace": changes.Changes(workspace, skipped=INSTALLED),
            }

    def search(self, query: str, limit: int, scope: Scope | None, elsewhere: Elsewhere) -> Results:
        """With the scope "shared", no private file is looked at, and none is named."""

        def use(index: Index) -> Results:
            if scope != "private":
                self._update_vault(index)
            if scope != "shared":
                self._update_workspace(index)
                self._update_elsewhere(index, elsewhere)
            problems = {} if scope == "shared" else index.problems()
            return Results(*find(index.db, query, limit, scope), problems)

        return self._with_index(use)

    def prepare(self) -> None:
        with suppress(LoremeshError):  # the first search will say what is wrong
            self._with_index(self._update_vault)
            self._with_index(self._update_workspace)

    def wrote(self, path: str) -> None:
        """Have the next search look at this vault file, as its event may still be on the way."""
        with self._lock:
            self._written.add(path)

    def close(self) -> None:
        for changes in self._changes.values():
            changes.close()

    def _with_index(self, use: Callable[[Index], T]) -> T:
        with self._lock:
            try:
                try:
                    return use(self._open())
                except sqlite3.DatabaseError as error:
                    damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
                    if error.sqlite_errorcode & 0xFF not in damage:  # the low byte is the kind
                        raise
                    self._discard()
                    return use(self._open())
            except sqlite3.Error as error:
                raise LoremeshError(f"The search index {self._path} failed: {error}") from None

    def _open(self) -> Index:
        if not self._index:
            with locked(self._path.with_name("search.lock")):  # SQLite won't wait to enter WAL mode
                for file in self._path.parent.glob("search-*.db*"):
                    if not file.name.startswith(INDEX):  # another version's
                        file.unlink(missing_ok=True)
                self._index = Index(self._path)
        return self._index

    def _discard(self) -> None:
        if self._index:
            self._index.close()
        self._index = None
        self._passed_at.clear()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)

    @contextmanager
    def _changed(self, shelf: Shelf) -> Iterator[set[str]]:
        """The paths to look at, where "" is all. If the caller fails, the next gets all."""
        paths = self._changes[shelf].take() if self._changes else {""}
        passed_at = self._passed_at.pop(shelf, None)
        if passed_at is None or time.monotonic() - passed_at > FULL_PASS_SECONDS:
            paths, passed_at = {""}, time.monotonic()
        yield paths
        self._passed_at[shelf] = passed_at

    def _update_vault(self, index: Index) -> None:
        with self._changed("vault") as paths:
            shelves = self._shelves
            _update(index, "vault", shelves.vault, paths | self._written, shelves.in_vault)
            self._written.clear()

    def _update_workspace(self, index: Index) -> None:
        shelves = self._shelves
        with self._changed("workspace") as paths:
            _update(index, "workspace", shelves.workspace, paths, shelves.in_workspace)
        # What tools write is looked at every time, so it is found at once. The archive is large.
        with self._changed("memory") as in_archive:
            known = index.stamps("memory", end=f"{ARCHIVE}/")
            known |= index.stamps("memory", start=f"{ARCHIVE}/" if in_archive else f"{ARCHIVE}0")
            if not in_archive:
                known.pop(ARCHIVE, None)  # it has a row of its own if it cannot be entered
            found = shelves.in_memory(archive=bool(in_archive))
            index.update("memory", known, found, lambda name: f"{shelves.workspace}/{name}")

    def _update_elsewhere(self, index: Index, folders: Elsewhere) -> None:
        def locate(name: str) -> str:
            return "/".join(map(str, place_in(folders, name) or ()))

        found = self._shelves.in_folders(folders)
        index.update("elsewhere", index.stamps("elsewhere"), found, locate)


def _update(
    index: Index, shelf: Shelf, root: Path, paths: Iterable[str], look: Callable[[str], Found]
) -> None:
    known: dict[str, str] = {}
    found: Found = {}
    for path in paths:
        known |= index.stamps_under(shelf, storable(path))
        found |= look(path)
    index.update(shelf, known, found, lambda name: f"{root}/{name}")
