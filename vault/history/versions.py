"""The tables of edits and their operations: every version of every note."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from protocol import limits
from protocol.commits import Commit, EditRef, Span
from vault.history.edits import Edit
from vault.history.graph import Graph
from vault.store.index import EACH, Index, encode, listed, under

_decode = msgspec.msgpack.Decoder(Edit).decode
_decode_operations = msgspec.msgpack.Decoder(tuple[Span, ...]).decode
_REMEMBERED = 2048
_SAME_NOTES = "origin IN (SELECT origin FROM edits WHERE path = ?1 OR (path > ?2 AND path < ?3))"


class Versions:
    def __init__(self, index: Index, graph: Graph) -> None:
        self._index, self._graph = index, graph
        self._recent: dict[int, Edit] = {}  # a save asks for the same few again and again
        self._rollbacks = index.rollbacks

    def get(self, ids: Iterable[int]) -> list[Edit]:
        """The edits with these ids, in the order given."""
        if self._rollbacks != self._index.rollbacks:  # ids may have been given out again
            self._rollbacks, self._recent = self._index.rollbacks, {}
        ids, found = list(ids), self._recent
        if unread := [edit for edit in ids if edit not in found]:
            query = "SELECT data FROM json_each(?) CROSS JOIN edits ON edits.id = value"
            self._remember(map(_decode, self._index.column(query, listed(unread))))
        return [found[edit] for edit in ids]

    def find(self, ref: EditRef) -> Edit | None:
        query = """SELECT data FROM edits
            WHERE seq = (SELECT seq FROM commits WHERE id = ?) AND path = ?"""
        return self._first(query, *ref)

    def last_with(self, path: str, blob: str) -> Edit | None:
        """The last edit that gave this path these bytes."""
        query = "SELECT data FROM edits WHERE blob = ? AND path = ? ORDER BY id DESC LIMIT 1"
        return self._first(query, blob, path)

    def latest(self, path: str, count: int) -> list[Edit]:
        """The last edits to arrive for this path, newest first."""
        query = "SELECT data FROM edits WHERE path = ? ORDER BY seq DESC LIMIT ?"
        return list(map(_decode, self._index.column(query, path, count)))

    def with_blob(self, blob: str) -> Edit | None:
        return self._first("SELECT data FROM edits WHERE blob = ? LIMIT 1", blob)

    def with_blobs(self, blobs: Iterable[str]) -> list[Edit]:
        query = f"SELECT data FROM edits WHERE blob IN {EACH} ORDER BY id"
        return list(map(_decode, self._index.column(query, listed(blobs))))

    def named_before(self, blobs: Iterable[str], seq: int) -> set[str]:
        """Those of these blobs that an edit named before this commit came."""
        query = """SELECT value FROM json_each(?)
            WHERE EXISTS (SELECT 1 FROM edits WHERE blob = value AND seq < ?)"""
        return set(self._index.column(query, listed(blobs), seq))

    def sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        """The size of each of these blobs that an edit names."""
        query = "SELECT (SELECT data FROM edits WHERE blob = value LIMIT 1) FROM json_each(?)"
        edits = map(_decode, filter(None, self._index.column(query, listed(blobs))))
        return {edit.blob: edit.size for edit in edits if edit.blob}

    def blobs(self) -> set[str]:
        return set(self._index.column("SELECT DISTINCT blob FROM edits WHERE blob NOT NULL"))

    def all(self) -> Iterator[Edit]:
        return (_decode(data) for (data,) in self._index.execute("SELECT data FROM edits"))

    def large(self) -> list[tuple[str, str]]:
        """Each large version's blob and origin, oldest first."""
        return [(e.blob, e.origin) for e in self.all() if e.blob and e.size > limits.SMALL_BYTES]

    def blobs_here_near(self, edit: Edit, count: int) -> list[str]:
        """The last blobs of an edit's note before it that are not missing, or else the next."""
        query = """SELECT blob FROM edits WHERE origin = ? AND id {} ? AND blob NOT NULL
            AND NOT EXISTS (SELECT 1 FROM missing WHERE missing.blob = edits.blob)
            ORDER BY id {} LIMIT ?"""
        earlier = self._index.column(query.format("<", "DESC"), edit.origin, edit.id, count)
        return earlier or self._index.column(query.format(">", "ASC"), edit.origin, edit.id, count)

    def ids_of_notes_under(self, path: str) -> list[tuple[int, int]]:
        """The commit and id of each edit to a note that was ever at or below a path, in order."""
        query = f"SELECT seq, id FROM edits WHERE {_SAME_NOTES} ORDER BY id"
        return self._index.execute(query, [path, *under(path)]).fetchall()

    def ids_of_notes(self, origins: Iterable[str]) -> list[tuple[int, int]]:
        """The commit and id of each edit to these notes, in order."""
        query = f"SELECT seq, id FROM edits WHERE origin IN {EACH} ORDER BY id"
        return self._index.execute(query, [listed(origins)]).fetchall()

    def of_notes(self, origins: Iterable[str]) -> list[Edit]:
        return self.get(edit for _, edit in self.ids_of_notes(origins))

    def after(self, edit: Edit) -> Iterator[Edit]:
        """The edits that came to an edit's path after it, in order."""
        query = "SELECT data FROM edits WHERE path = ? AND seq > ? ORDER BY seq"
        rows = self._index.execute(query, [edit.path, self._graph.seq_of(edit.commit)])
        return (_decode(data) for (data,) in rows)

    def last_before(self, edit: Edit) -> Edit | None:
        """The edit that came to an edit's path just before it."""
        query = "SELECT data FROM edits WHERE path = ? AND seq < ? ORDER BY seq DESC LIMIT 1"
        return self._first(query, edit.path, self._graph.seq_of(edit.commit))

    def next_id(self) -> int:
        return (self._index.value("SELECT max(id) FROM edits") or 0) + 1

    def add(self, edits: Sequence[Edit], seq: int) -> None:
        self._index.execute_many(
            "INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?)",
            [(e.id, seq, e.path, e.blob, e.origin, encode(e)) for e in edits],
        )
        self._remember(edits)

    def add_operations(self, commit: Commit) -> None:
        """Keep those of its own edits, and those that it gives to edits of record version 1."""
        record = commit.record
        rows = [
            (commit.id, c.path, "", encode(c.operations)) for c in record.changes if c.operations
        ]
        rows += [(*old.edit, commit.id, encode(old.operations)) for old in record.derived]
        if rows and record.version > 1:
            self._index.execute_many("INSERT OR IGNORE INTO operations VALUES (?, ?, ?, ?)", rows)

    def operations(self, edit: Edit) -> tuple[Span, ...] | None:
        """An old edit has those of the lowest commit that gives it any, and otherwise None."""
        query = """SELECT data FROM operations WHERE made_in = ? AND path = ?
            AND (given_by = '') = ? ORDER BY given_by LIMIT 1"""
        if data := self._index.value(query, *edit.ref, edit.record > 1):
            return _decode_operations(data)
        return () if edit.record > 1 else None

    def add_lost(self, edits: Iterable[Edit]) -> None:
        self._index.execute_many("INSERT OR IGNORE INTO lost VALUES (?)", [(e.id,) for e in edits])

    def is_lost(self, edit: int) -> bool:
        """Whether a member has given up on an edit's bytes."""
        return bool(self._index.value("SELECT 1 FROM lost WHERE id = ?", edit))

    def clear(self) -> None:
        self._recent = {}
        for table in ("edits", "operations", "lost"):
            self._index.execute(f"DELETE FROM {table}")

    def _remember(self, edits: Iterable[Edit]) -> None:
        found = {edit.id: edit for edit in edits}
        self._recent.update(found)
        if len(self._recent) > _REMEMBERED:
            self._recent = found if len(found) <= _REMEMBERED else {}

    def _first(self, query: str, *parameters: object) -> Edit | None:
        data = self._index.value(query, *parameters)
        return _decode(data) if data else None
