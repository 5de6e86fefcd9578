"""The SQLite file beside the store. All of it can be rebuilt from git and the folder.

Each table is read and written by one module, which is named beside it below.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

_SCHEMA = """
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value);

-- store.staging
CREATE TABLE IF NOT EXISTS staged (id TEXT UNIQUE, kind TEXT, data BLOB);

-- store.missing
CREATE TABLE IF NOT EXISTS missing (
    blob TEXT PRIMARY KEY, size INTEGER, need INTEGER, later INTEGER) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS missing_wanted ON missing (need DESC, size) WHERE need > 0;

-- history.erasures
CREATE TABLE IF NOT EXISTS erasures (
    seq INTEGER PRIMARY KEY, id TEXT, path TEXT, count INTEGER, stage INTEGER, is_last INTEGER);
CREATE TABLE IF NOT EXISTS erased (
    blob TEXT, seq INTEGER, start INTEGER, length INTEGER, PRIMARY KEY (blob, seq)) WITHOUT ROWID;

-- history.graph
CREATE TABLE IF NOT EXISTS commits (seq INTEGER PRIMARY KEY, id TEXT UNIQUE, data BLOB);
CREATE TABLE IF NOT EXISTS tips (seq INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS authors (node TEXT PRIMARY KEY, key BLOB, name TEXT, seq INTEGER);

-- history.versions
CREATE TABLE IF NOT EXISTS edits (
    id INTEGER PRIMARY KEY, seq INTEGER, path TEXT, blob TEXT, origin TEXT, data BLOB);
CREATE UNIQUE INDEX IF NOT EXISTS edits_by_path ON edits (path, seq);
CREATE INDEX IF NOT EXISTS edits_by_blob ON edits (blob, path);
CREATE INDEX IF NOT EXISTS edits_by_origin ON edits (origin);
CREATE TABLE IF NOT EXISTS operations (
    made_in TEXT, path TEXT, given_by TEXT, data BLOB, UNIQUE (made_in, path, given_by));
CREATE TABLE IF NOT EXISTS lost (id INTEGER PRIMARY KEY);

-- history.ancestry
CREATE TABLE IF NOT EXISTS reach (seq INTEGER PRIMARY KEY, chain INTEGER, data BLOB);
CREATE INDEX IF NOT EXISTS reach_by_chain ON reach (chain);

-- history.heads
CREATE TABLE IF NOT EXISTS heads (
    id INTEGER PRIMARY KEY, origin TEXT, fold TEXT, live_path TEXT, place TEXT, place_fold TEXT);
CREATE INDEX IF NOT EXISTS heads_by_origin ON heads (origin);
CREATE INDEX IF NOT EXISTS heads_by_fold ON heads (fold);
CREATE INDEX IF NOT EXISTS heads_by_path ON heads (live_path);
CREATE INDEX IF NOT EXISTS heads_by_place ON heads (place_fold) WHERE place_fold IS NOT NULL;
CREATE TABLE IF NOT EXISTS resolutions (
    version BLOB, conflict BLOB, edit INTEGER, UNIQUE (version, conflict, edit));

-- history.removals
CREATE TABLE IF NOT EXISTS removals (path TEXT PRIMARY KEY, seq INTEGER) WITHOUT ROWID;

-- history.merges
CREATE TABLE IF NOT EXISTS merged (blob TEXT PRIMARY KEY) WITHOUT ROWID;

-- history.stood
CREATE TABLE IF NOT EXISTS stood (
    origin TEXT, fork TEXT, blob TEXT, size INTEGER, PRIMARY KEY (origin, fork)) WITHOUT ROWID;

-- history.notes
CREATE TABLE IF NOT EXISTS notes (
    path TEXT PRIMARY KEY, blob TEXT, conflicts INTEGER, revision INTEGER, due INTEGER, data BLOB
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS notes_by_revision ON notes (revision);
CREATE INDEX IF NOT EXISTS notes_live ON notes (conflicts) WHERE blob NOT NULL;
CREATE INDEX IF NOT EXISTS notes_due ON notes (due) WHERE due > 0;
CREATE INDEX IF NOT EXISTS notes_in_conflict ON notes (conflicts) WHERE conflicts > 0;
CREATE TABLE IF NOT EXISTS waiting (path TEXT PRIMARY KEY, fault TEXT) WITHOUT ROWID;

-- folder.emptied
CREATE TABLE IF NOT EXISTS emptied (path TEXT PRIMARY KEY, last_file TEXT) WITHOUT ROWID;

-- folder.ignored; an inode may be too large for an INTEGER
CREATE TABLE IF NOT EXISTS ignored (inode TEXT PRIMARY KEY, born TEXT, spelling BLOB) WITHOUT ROWID;

-- folder.records
CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, blob TEXT, data BLOB) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS files_by_blob ON files (blob);

-- folder.trail
CREATE TABLE IF NOT EXISTS trail (path TEXT, at INTEGER, data BLOB);
CREATE INDEX IF NOT EXISTS trail_by_path ON trail (path);
CREATE INDEX IF NOT EXISTS trail_by_time ON trail (at);

-- apply.journal
CREATE TABLE IF NOT EXISTS swaps (name TEXT PRIMARY KEY, data BLOB);

-- folder.holds
CREATE TABLE IF NOT EXISTS holds (spelling BLOB PRIMARY KEY, data BLOB);
DROP TABLE IF EXISTS copies;
DROP TABLE IF EXISTS resolved;
"""
_SETTINGS = (
    "journal_mode = WAL",
    "fullfsync = ON",
    "synchronous = NORMAL",
    "wal_autocheckpoint = 4000",
    f"journal_size_limit = {16 * 2**20}",
    "cache_size = -8000",  # KiB, which `tidy` gives back
    "secure_delete = OFF",  # it would write each staged blob once more; `scrub` does its work
)
EACH = "(SELECT value FROM json_each(?))"  # pair with `listed`
encode = msgspec.msgpack.Encoder().encode


def listed(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


def under(folder: str) -> tuple[str, str]:
    """Bounds for `path > ? AND path < ?`: "0" is the character after the slash."""
    return (f"{folder}/", f"{folder}0") if folder else ("", "\U0010ffff" * 2)


def remove_index(path: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def is_corruption(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


class Index:
    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        uri = f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rwc'}"
        self._connection = sqlite3.connect(
            uri, isolation_level=None, check_same_thread=False, uri=True
        )
        self.execute = self._connection.execute
        self.execute_many = self._connection.executemany
        self._path, self._flushed = path, 0
        self.rollbacks = 0  # so that what is kept in memory can be dropped after one
        if read_only:
            return
        try:
            for setting in _SETTINGS:
                self.execute(f"PRAGMA {setting}")
            self._connection.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make one change. It survives the process at once, and a power cut after a `flush`."""
        try:
            with self._connection:
                self.execute("BEGIN")  # which takes no lock if nothing follows
                yield
        except BaseException:
            self.rollbacks += 1
            raise

    def flush(self) -> None:
        """Make all transactions so far durable, by one synchronous commit."""
        if self._connection.total_changes != self._flushed:
            self.execute("PRAGMA synchronous = FULL")
            try:
                self.set_fact("flushed", os.urandom(8))  # an unchanged value would not be written
            finally:
                self.execute("PRAGMA synchronous = NORMAL")
            self._flushed = self._connection.total_changes

    def count_changes(self) -> int:
        return self._connection.total_changes

    def tidy(self) -> None:
        """Empty the write-ahead log and the cache at a quiet moment, and not during a save."""
        self.execute("PRAGMA wal_checkpoint")
        self.execute("PRAGMA shrink_memory")

    def scrub(self) -> bool:
        """Leave no trace of deleted rows, in the file or its log. False if a reader prevents it."""
        self.execute("VACUUM")
        return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")

    def disk_bytes(self) -> int:
        """The room that it takes, less its log, which does not grow. Any thread may ask."""
        return self._path.stat().st_blocks * 512

    def value(self, query: str, *parameters: object) -> Any:
        row = self.execute(query, parameters).fetchone()
        return row[0] if row else None

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.execute(query, parameters)]

    def fact(self, name: str) -> Any:
        return self.value("SELECT value FROM facts WHERE name = ?", name)

    def set_fact(self, name: str, value: object) -> None:
        self.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))
