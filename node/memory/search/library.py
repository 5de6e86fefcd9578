"""Keeps the index in step with the files, and searches it."""

import os
import sqlite3
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from node.home import Home
from node.memory.search.index import Hit, Index, Scope, stamp_of
from node.memory.workspace.inventory import private_files
from node.memory.workspace.layout import ARCHIVE
from node.memory.workspace.locks import locked
from protocol.errors import LoremeshError

if TYPE_CHECKING:
    from node.memory.search.changes import Changes

T = TypeVar("T")
TEXT = (".md", ".markdown", ".mdx", ".txt", ".org", ".rst", ".canvas", ".csv")
FULL_PASS_SECONDS = 300  # events are hints, and some get lost


class Library:
    """Searches a workspace and a vault, from any thread.

    If `watching`, a search looks only at the files that changed since the last one.
    """

    def __init__(self, home: Home, workspace: Path, vault: Path, *, watching: bool) -> None:
        self._path = home.memory / "search-1.db"  # numbered by schema
        self._workspace, self._vault = workspace, vault
        self._lock = threading.Lock()
        self._index: Index | None = None
        self._passed_at: float | None = None
        self._written: set[str] = set()
        self._watches: list[Changes] = []
        if watching:
            from node.memory.search import changes

            self._watches = [changes.Changes(vault), changes.Changes(workspace / ARCHIVE)]

    def search(self, text: str, limit: int, scope: Scope | None) -> tuple[list[Hit], bool]:
        return self._with_current_index(lambda index: index.find(text, limit, scope))

    def prepare(self) -> None:
        with suppress(LoremeshError):  # the first search will say what is wrong
            self._with_current_index(lambda _: None)

    def wrote(self, path: str) -> None:
        """Have the next search look at this vault file, as its event may still be on the way."""
        with self._lock:
            self._written.add(path)

    def close(self) -> None:
        for watch in self._watches:
            watch.close()

    def _with_current_index(self, use: Callable[[Index], T]) -> T:
        with self._lock:
            try:
                try:
                    return use(self._catch_up())
                except sqlite3.DatabaseError as error:
                    damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
                    if error.sqlite_errorcode & 0xFF not in damage:
                        raise
                    self._discard()
                    return use(self._catch_up())
            except sqlite3.Error as error:
                raise LoremeshError(f"The search index {self._path} failed: {error}") from None

    def _discard(self) -> None:
        if self._index:
            self._index.close()
        self._index = None
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)

    def _catch_up(self) -> Index:
        if not self._index:
            with locked(self._path.with_name("search.lock")):  # SQLite won't wait to enter WAL mode
                self._index = Index(self._path)
        index, passed_at, self._passed_at = self._index, self._passed_at, None
        in_vault, in_archive = [watch.take() for watch in self._watches] or [{""}, {""}]
        if passed_at is None or time.monotonic() - passed_at > FULL_PASS_SECONDS:
            in_vault, in_archive, passed_at = {""}, {""}, time.monotonic()
        self._update_private(index, archive=bool(in_archive))
        known: dict[str, str] = {}
        found: dict[str, str] = {}
        for path in filter(_storable, in_vault | self._written):
            known |= index.stamps("shared", path, f"{path}\0") if path else index.stamps("shared")
            known |= index.stamps("shared", f"{path}/", f"{path}0")
            found.update(_notes(self._vault, path))
        index.update("shared", self._vault, known, found)
        self._written.clear()
        self._passed_at = passed_at
        return index

    def _update_private(self, index: Index, *, archive: bool) -> None:
        found = {}
        for name, entry in private_files(self._workspace, archive=archive):
            with suppress(OSError):
                if _is_text(name) and entry.is_file(follow_symlinks=False):
                    found[name] = stamp_of(entry.stat())
        known = index.stamps("private", end=f"{ARCHIVE}/")
        known |= index.stamps("private", start=f"{ARCHIVE}/" if archive else f"{ARCHIVE}0")
        index.update("private", self._workspace, known, found)


def _notes(vault: Path, path: str) -> Iterator[tuple[str, str]]:
    """Each note at or under `path`, with its stamp. Dot-paths and symlinks are not shared."""
    with suppress(OSError):
        status = os.lstat(f"{vault}/{path}")
        if stat.S_ISREG(status.st_mode) and _is_text(path):
            yield path, stamp_of(status)
        folders = [f"{path}/".lstrip("/")] if stat.S_ISDIR(status.st_mode) else []
        for folder in folders:
            with suppress(OSError), os.scandir(f"{vault}/{folder}") as entries:
                for entry in (entry for entry in entries if entry.name[0] != "."):
                    name = folder + entry.name
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(f"{name}/")
                    elif _is_text(name) and entry.is_file(follow_symlinks=False):
                        try:
                            yield name, stamp_of(entry.stat())
                        except OSError:
                            continue


def _is_text(name: str) -> bool:
    return name.lower().endswith(TEXT) and _storable(name)


def _storable(name: str) -> bool:
    """Whether the name is UTF-8. SQLite cannot hold another, and the vault does not sync one."""
    return name.isascii() or not any("\ud800" <= character <= "\udfff" for character in name)
