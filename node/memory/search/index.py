"""The index of files and their passages. Processes share it, and deleting it costs a rebuild."""

import os
import sqlite3
import time
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import Literal

from node.memory.search.passages import body_of, headings_in, passages_of
from node.memory.search.periods import day_of
from node.memory.search.shelves import read_note
from node.memory.search.tokens import tokens
from node.memory.workspace.inventory import CLOCK_TICK_NS

Shelf = Literal["vault", "memory", "workspace", "elsewhere"]

PASSAGES = 4096  # row ids set aside for one file
BATCH = 1000
# The vault's files have positive ids and all others negative ones, so that a scope is a range of
# rows. `tokens` holds tokens that are ready made, which FTS5 only has to split at the spaces.
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA mmap_size = 1073741824;
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY, shelf TEXT, path TEXT, stamp TEXT, modified INTEGER,
    name TEXT, day INTEGER, problem TEXT, UNIQUE (shelf, path));
CREATE INDEX IF NOT EXISTS by_name ON files (name);
CREATE INDEX IF NOT EXISTS by_day ON files (day) WHERE day NOT NULL;
CREATE INDEX IF NOT EXISTS by_problem ON files (id) WHERE problem NOT NULL;
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, line INTEGER);
CREATE TABLE IF NOT EXISTS texts (id INTEGER PRIMARY KEY, text TEXT);
CREATE VIRTUAL TABLE IF NOT EXISTS tokens USING fts5 (
    path, headings, body, tokenize = "ascii tokenchars '+#.'");
"""
_LAST_SECOND = 2**35  # a file's time may be any number, and a date may not


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_ctime_ns}"


class Index:
    def __init__(self, path: Path) -> None:
        self.db = sqlite3.connect(path, timeout=120, check_same_thread=False)
        self.db.executescript(_SCHEMA)

    def close(self) -> None:
        self.db.close()

    def stamps(self, shelf: Shelf, start: str = "", end: str = "\U0010ffff") -> dict[str, str]:
        """The stamp that each file had when indexed, for the paths from `start` up to `end`."""
        rows = "SELECT path, stamp FROM files WHERE shelf = ? AND path >= ? AND path < ?"
        return dict(self.db.execute(rows, (shelf, start, end)))

    def stamps_under(self, shelf: Shelf, path: str) -> dict[str, str]:
        """The same for one file, or all that is in one folder."""
        if not path:
            return self.stamps(shelf)
        # "0" is the character after "/".
        return self.stamps(shelf, path, f"{path}\0") | self.stamps(shelf, f"{path}/", f"{path}0")

    def problems(self) -> dict[str, str]:
        """Why each private file that could not be read was not."""
        rows = "SELECT path, problem FROM files INDEXED BY by_problem WHERE problem NOT NULL"
        return dict(self.db.execute(f"{rows} AND id < 0"))

    def update(
        self,
        shelf: Shelf,
        known: Mapping[str, str],
        found: Mapping[str, os.stat_result],
        locate: Callable[[str], str],
    ) -> None:
        """Index the files whose stamps differ, and forget those that were not found."""
        changed = [path for path in known if path not in found]
        changed += sorted(path for path in found if known.get(path) != stamp_of(found[path]))
        for start in range(0, len(changed), BATCH):
            with self.db:
                self.db.execute("BEGIN IMMEDIATE")
                for path in changed[start : start + BATCH]:
                    status = found.get(path)
                    if status and self._stamp(shelf, path) == stamp_of(status):
                        continue  # another process was quicker
                    self._forget(shelf, path)
                    if status:
                        self._add(shelf, path, status, locate(path))

    def _stamp(self, shelf: Shelf, path: str) -> str | None:
        return self.stamps(shelf, path, f"{path}\0").get(path)

    def _forget(self, shelf: Shelf, path: str) -> None:
        run = self.db.execute
        same = "SELECT id FROM files WHERE shelf = ? AND path = ?"
        for (file,) in run(same, (shelf, path)).fetchall():
            rows = (file * PASSAGES, (file + 1) * PASSAGES)
            for table in ("passages", "texts", "tokens"):
                run(f"DELETE FROM {table} WHERE rowid >= ? AND rowid < ?", rows)
            run("DELETE FROM files WHERE id = ?", (file,))

    def _add(self, shelf: Shelf, path: str, status: os.stat_result, place: str) -> None:
        run = self.db.execute
        is_settled = time.time_ns() - status.st_ctime_ns >= CLOCK_TICK_NS
        stamp = stamp_of(status) if is_settled else ""  # so that it is read again
        text, problem = read_note(place, status)
        modified = min(max(int(status.st_mtime), 0), _LAST_SECOND)
        name = tokens(os.path.splitext(os.path.basename(path))[0])
        day = day_of(path, text, date.fromtimestamp(modified))
        file = self._free_id(shelf)
        record = (file, shelf, path, stamp, modified, name, day, problem)
        run("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)", record)
        for row, (line, passage) in enumerate(passages_of(text), file * PASSAGES):
            run("INSERT INTO passages VALUES (?, ?)", (row, line))
            run("INSERT INTO texts VALUES (?, ?)", (row, passage))
            body = body_of(passage)
            indexed = (row, tokens(path), headings_in(body), body)
            run("INSERT INTO tokens (rowid, path, headings, body) VALUES (?, ?, ?, ?)", indexed)

    def _free_id(self, shelf: Shelf) -> int:
        if shelf == "vault":
            return max(self.db.execute("SELECT max(id) FROM files").fetchone()[0] or 0, 0) + 1
        return min(self.db.execute("SELECT min(id) FROM files").fetchone()[0] or 0, 0) - 1
