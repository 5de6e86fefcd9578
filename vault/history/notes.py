"""The table of notes: what each path holds now, and whether that is still to be written out."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum

import msgspec

from protocol import limits
from vault.history.edits import Note
from vault.store.index import EACH, Index, encode, listed, under

_decode = msgspec.msgpack.Decoder(Note).decode


class _Turn(IntEnum):
    """A note's turn to be written out. Deletions go first, as they may free a name."""

    WRITTEN = 0
    DELETION = 1
    NOTE = 2
    LARGE = 3
    BLOCKED = 4

    @classmethod
    def of(cls, note: Note) -> "_Turn":
        if not note.blob:
            return cls.DELETION
        return cls.LARGE if note.size > limits.SMALL_BYTES else cls.NOTE


# `due > 0` is spelled out in each query, so that SQLite uses its partial index.
_IS_DUE = f"due > 0 AND due < {_Turn.BLOCKED} AND path NOT IN (SELECT path FROM waiting)"
_IS_BLOCKED = f"due > 0 AND due = {_Turn.BLOCKED}"
_NEXT_TURN = f"iif(blob IS NULL, {_Turn.DELETION}, {_Turn.NOTE})"


class Notes:
    def __init__(self, index: Index) -> None:
        self._index = index

    def get(self, path: str) -> Note:
        """The note at a path. It has no blob if it is deleted or never existed."""
        data = self._index.value("SELECT data FROM notes WHERE path = ?", path)
        return _decode(data) if data else Note(path)

    def under(self, path: str) -> list[Note]:
        """The note at a path and those below it, deleted ones too."""
        query = "SELECT data FROM notes WHERE path = ? OR (path > ? AND path < ?)"
        return list(map(_decode, self._index.column(query, path, *under(path))))

    def present(self) -> list[Note]:
        return list(map(_decode, self._index.column("SELECT data FROM notes WHERE blob NOT NULL")))

    def with_blobs(self, blobs: Iterable[str]) -> list[Note]:
        query = f"SELECT data FROM notes WHERE blob IN {EACH} ORDER BY path"
        return list(map(_decode, self._index.column(query, listed(blobs))))

    def in_conflict(self) -> list[Note]:
        rows = self._index.column("SELECT data FROM notes WHERE conflicts > 0")
        return sorted(map(_decode, rows), key=lambda note: note.path)

    def paths(self) -> list[tuple[str, bool]]:
        """Every path in history, in order, with whether it is deleted."""
        rows = self._index.execute("SELECT path, blob IS NULL FROM notes ORDER BY path")
        return [(path, bool(is_deleted)) for path, is_deleted in rows]

    def count(self) -> int:
        return int(self._index.value("SELECT count(*) FROM notes WHERE blob NOT NULL"))

    def count_conflicts(self) -> int:
        return self._index.value("SELECT sum(conflicts) FROM notes WHERE conflicts > 0") or 0

    def revision(self) -> int:
        """A number that grows whenever a note changes."""
        return self._index.value("SELECT max(revision) FROM notes") or 0

    def changed_since(self, revision: int) -> list[tuple[str, str | None]]:
        """Each changed note's path and blob."""
        query = "SELECT path, blob FROM notes WHERE revision > ?"
        return self._index.execute(query, [revision]).fetchall()

    def put(self, notes: Iterable[Note]) -> None:
        """Record settled notes. Those that changed become due."""
        revision = self.revision() + 1
        self._index.execute_many(
            """INSERT INTO notes VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE
               SET blob = ?2, conflicts = ?3, revision = ?4, due = ?5, data = ?6
               WHERE data != ?6""",
            [
                (n.path, n.blob, len(n.conflicts), revision, int(_Turn.of(n)), encode(n))
                for n in notes
            ],
        )

    def waiting(self) -> dict[str, str | None]:
        """The paths whose merge is not done, each with its fault, or None if it lacks bytes.

        Such a note keeps its last settled state here, and is not written out.
        """
        return dict(self._index.execute("SELECT path, fault FROM waiting"))

    def set_waiting(self, paths: Iterable[str], waiting: Mapping[str, str | None]) -> None:
        """Of these paths, only those in `waiting` wait now."""
        self._index.execute(f"DELETE FROM waiting WHERE path IN {EACH}", [listed(paths)])
        if waiting:
            self._index.execute_many("REPLACE INTO waiting VALUES (?, ?)", waiting.items())

    def due(self, limit: int) -> list[Note]:
        """The next notes to write out."""
        query = f"SELECT data FROM notes WHERE {_IS_DUE} ORDER BY due LIMIT ?"
        return list(map(_decode, self._index.column(query, limit)))

    def is_due(self, path: str) -> bool:
        return bool(self._index.value(f"SELECT 1 FROM notes WHERE path = ? AND {_IS_DUE}", path))

    def count_due(self) -> int:
        return int(self._index.value(f"SELECT count(*) FROM notes WHERE {_IS_DUE}"))

    def on_disk(self, versions: Sequence[Note]) -> None:
        """Record what the folder holds. A note stays due unless that is the note itself."""
        self._index.execute_many(
            f"UPDATE notes SET due = iif(data = ?, {_Turn.WRITTEN}, {_NEXT_TURN}) WHERE path = ?",
            [(encode(version), version.path) for version in versions],
        )

    def not_on_disk(self, paths: Sequence[str]) -> None:
        """Record that the folder lacks these. Each is due unless it is deleted."""
        due = f"iif(blob IS NULL, {_Turn.WRITTEN}, {_Turn.NOTE})"
        self._index.execute_many(f"UPDATE notes SET due = {due} WHERE path = ?", zip(paths))

    def none_on_disk(self) -> None:
        self._index.execute(f"UPDATE notes SET due = {_Turn.NOTE} WHERE blob NOT NULL")

    def block(self, paths: Iterable[str]) -> None:
        """Take these out of turn until they are unblocked or change."""
        query = f"UPDATE notes SET due = {_Turn.BLOCKED} WHERE path = ?"
        self._index.execute_many(query, zip(paths))

    def unblock(self, path: str) -> None:
        query = f"UPDATE notes SET due = {_NEXT_TURN} WHERE {_IS_BLOCKED} AND path = ?"
        self._index.execute(query, [path])

    def unblock_with(self, blobs: Iterable[str]) -> None:
        query = f"UPDATE notes SET due = {_NEXT_TURN} WHERE {_IS_BLOCKED} AND blob IN {EACH}"
        self._index.execute(query, [listed(blobs)])

    def unblock_all(self) -> None:
        self._index.execute(f"UPDATE notes SET due = {_NEXT_TURN} WHERE {_IS_BLOCKED}")
