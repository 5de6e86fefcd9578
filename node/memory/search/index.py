"""The FTS5 index. Several processes share it, and deleting it only costs a rebuild."""

import os
import sqlite3
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

import msgspec

from node.memory.search.query import indexed, phrases, readable
from node.memory.workspace.inventory import CLOCK_TICK_NS
from node.memory.workspace.reading import read_plain
from node.memory.workspace.refusal import RefusedError
from protocol.workspace_limits import INDEXED_FILE_BYTES

Scope = Literal["private", "shared"]

PASSAGE_CHARS = 12_000  # a snippet costs more than linear time in its passage
PASSAGES = 4096  # row ids set aside for one file
BATCH = 1000
SNIPPET_CHARS = 400
_MATCHING = "FROM passages WHERE passages MATCH ? AND rowid BETWEEN ? AND ?"
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA mmap_size = 1073741824;
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY, scope TEXT, path TEXT, stamp TEXT, UNIQUE (scope, path));
CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5 (
    name, body, tokenize = 'porter unicode61 remove_diacritics 2');
"""


class Hit(msgspec.Struct):
    path: str
    scope: Scope
    snippet: str
    node: str = ""


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_ctime_ns}"


class Index:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, timeout=120, check_same_thread=False)
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def stamps(self, scope: Scope, start: str = "", end: str = "\U0010ffff") -> dict[str, str]:
        """The stamp that each file had when indexed, for the paths from `start` up to `end`."""
        rows = "SELECT path, stamp FROM files WHERE scope = ? AND path >= ? AND path < ?"
        return dict(self._db.execute(rows, (scope, start, end)))

    def update(
        self, scope: Scope, root: Path, known: Mapping[str, str], found: Mapping[str, str]
    ) -> None:
        """Index the paths whose stamps differ, and forget those that were not found."""
        changed = sorted(path for path in {*known, *found} if known.get(path) != found.get(path))
        for start in range(0, len(changed), BATCH):
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                for path in changed[start : start + BATCH]:
                    self._update_file(scope, root, path, found.get(path))

    def find(self, text: str, limit: int, scope: Scope | None) -> tuple[list[Hit], bool]:
        """The best files, and whether they hold every word."""
        words, parts = phrases(text)
        # Private files have negative row ids, so that a scope is a range that FTS5 can seek to.
        rows = (0 if scope == "shared" else -(2**62), -1 if scope == "private" else 2**62)
        with self._db:
            self._db.execute("BEGIN")  # one view, while other processes update the index
            if hits := self._best(" AND ".join(words), rows, limit):
                return hits, True
            exists = f"SELECT 1 {_MATCHING} LIMIT 1"
            parts = [part for part in parts if self._db.execute(exists, (part, *rows)).fetchone()]
            hits = self._best(" AND ".join(parts), rows, limit)
            hits = hits or self._best(" OR ".join(parts), rows, limit)
            return hits, not hits

    def _best(self, query: str, rows: tuple[int, int], limit: int) -> list[Hit]:
        best: dict[int, int] = {}
        ranking = f"SELECT rowid {_MATCHING} ORDER BY bm25(passages, 5, 1) LIMIT ?"
        for most in (limit * 10, -1) if query else ():  # a few long files may fill the first
            ranked = self._db.execute(ranking, (query, *rows, most)).fetchall()
            for (row,) in ranked:
                best.setdefault(row // PASSAGES, row)
            if len(best) >= limit or len(ranked) < most:
                break
        return [self._hit(query, row) for row in list(best.values())[:limit]]

    def _hit(self, query: str, row: int) -> Hit:
        passage = f"SELECT snippet(passages, 1, '', '', '…', 40) {_MATCHING}"
        [snippet] = self._db.execute(passage, (query, row, row)).fetchone()
        file = self._db.execute("SELECT path, scope FROM files WHERE id = ?", (row // PASSAGES,))
        path, scope = file.fetchone()
        return Hit(path, scope, readable(snippet)[:SNIPPET_CHARS])

    def _update_file(self, scope: Scope, root: Path, path: str, stamp: str | None) -> None:
        run = self._db.execute
        same = "SELECT id, stamp FROM files WHERE scope = ? AND path = ?"
        if row := run(same, (scope, path)).fetchone():
            if row[1] == stamp:  # another process was quicker
                return
            first = row[0] * PASSAGES
            run("DELETE FROM passages WHERE rowid >= ? AND rowid < ?", (first, first + PASSAGES))
            run("DELETE FROM files WHERE id = ?", row[:1])
        if stamp is None:
            return
        if time.time_ns() - int(stamp.rpartition(" ")[2]) < CLOCK_TICK_NS:
            stamp = ""
        edge, step = ("min", -1) if scope == "private" else ("max", 1)
        file = run(f"SELECT {edge}(ifnull({edge}(id), 0), 0) FROM files").fetchone()[0] + step
        run("INSERT INTO files VALUES (?, ?, ?, ?)", (file, scope, path, stamp))
        name = indexed(path.rpartition(".")[0])
        for number, passage in enumerate(_passages(f"{root}/{path}")):
            row = (file * PASSAGES + number, name, indexed(passage))
            run("INSERT INTO passages (rowid, name, body) VALUES (?, ?, ?)", row)


def _passages(path: str) -> Iterator[str]:
    try:
        text = (read_plain(path, INDEXED_FILE_BYTES) or b"").decode("utf-8-sig", "replace")
    except (OSError, RefusedError):
        text = ""
    start = 0
    while len(text) - start > PASSAGE_CHARS:
        least, most = start + PASSAGE_CHARS // 2, start + PASSAGE_CHARS
        breaks = (text.rfind(gap, least, most) for gap in ("\n#", "\n", " "))
        end = next((at for at in breaks if at > 0), most)
        yield text[start:end]
        start = end
    yield text[start:]
