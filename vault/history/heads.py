"""The index of edits: each path's heads, and the notes that they settle into."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cache

import msgspec

from protocol.commits import Commit, Conflict, EditRef, object_id
from protocol.errors import PeerError
from protocol.paths import folders_of
from vault.history.edits import Edit, Note, derive, is_attachment
from vault.history.graph import Entry
from vault.history.settle import beside, settle
from vault.store.index import EACH, Index, encode, listed, under
from vault.store.staging import Objects

decode_edit = msgspec.msgpack.Decoder(Edit).decode
decode_note = msgspec.msgpack.Decoder(Note).decode
Touched = set[tuple[str, str]]  # path, origin
_SETTLED_AT_ONCE = 2000


class Due(IntEnum):
    """A note's turn to be written out. Deletions go first, as they may free a name."""

    WRITTEN = 0
    DELETION = 1
    NOTE = 2
    ATTACHMENT = 3
    BLOCKED = 4

    @classmethod
    def of(cls, note: Note) -> "Due":
        if not note.blob:
            return cls.DELETION
        return cls.ATTACHMENT if is_attachment(note.path, note.size) else cls.NOTE


class Heads:
    def __init__(self, index: Index, objects: Objects) -> None:
        self._index, self._objects = index, objects
        self.read = objects.read

    def edits(self, ids: Iterable[int]) -> list[Edit]:
        query = "SELECT data FROM edits WHERE id = ?"
        return [decode_edit(self._index.value(query, edit)) for edit in ids]

    def find(self, ref: EditRef) -> Edit | None:
        seq = "(SELECT seq FROM commits WHERE id = ?)"
        return self._first(f"SELECT data FROM edits WHERE seq = {seq} AND path = ?", *ref)

    def version(self, path: str, blob: str) -> Edit | None:
        """The last edit that gave this path these bytes."""
        query = "SELECT data FROM edits WHERE blob = ? AND path = ? ORDER BY id DESC LIMIT 1"
        return self._first(query, blob, path)

    def once_held(self, path: str, blob: str) -> bool:
        """Whether an edit gave this path these bytes, or a merge made them."""
        query = """SELECT 1 FROM edits WHERE blob = ?1 AND path = ?2
            UNION ALL SELECT 1 FROM merged WHERE blob = ?1"""
        return bool(self._index.value(query, blob, path))

    def latest(self, path: str, count: int) -> list[Edit]:
        """The last edits to arrive for this path, newest first."""
        query = "SELECT data FROM edits WHERE path = ? ORDER BY seq DESC LIMIT ?"
        return list(map(decode_edit, self._index.column(query, path, count)))

    def with_blob(self, blob: str) -> Edit | None:
        return self._first("SELECT data FROM edits WHERE blob = ? LIMIT 1", blob)

    def note(self, path: str) -> Note:
        data = self._index.value("SELECT data FROM notes WHERE path = ?", path)
        return decode_note(data) if data else Note(path)

    def notes_under(self, path: str) -> list[Note]:
        query = "SELECT data FROM notes WHERE path = ? OR (path > ? AND path < ?)"
        return list(map(decode_note, self._index.column(query, path, *under(path))))

    def in_conflict(self) -> list[Note]:
        rows = self._index.column("SELECT data FROM notes WHERE conflicts > 0")
        return sorted(map(decode_note, rows), key=lambda note: note.path)

    def next_id(self) -> int:
        return (self._index.value("SELECT max(id) FROM edits") or 0) + 1

    def revision(self) -> int:
        return self._index.value("SELECT max(revision) FROM notes") or 0

    def keep_merged(self, data: bytes) -> str:
        blob = object_id("blob", data)
        self._objects.add("blob", {blob: data})
        self._index.execute("INSERT OR IGNORE INTO merged VALUES (?)", [blob])
        return blob

    def is_resolved(self, conflict: Conflict) -> bool:
        query = "SELECT conflict FROM resolved WHERE version = ?"
        rows = self._index.column(query, encode(conflict.versions[0]))
        return any(
            resolved.kind == conflict.kind and set(conflict.versions) <= set(resolved.versions)
            for resolved in (msgspec.msgpack.decode(row, type=Conflict) for row in rows)
        )

    def add(self, commit: Commit, entry: Entry, touched: Touched) -> None:
        """Record a commit's edits. `settle` must follow, in the same transaction."""
        edits, followed = [], []
        for edit_id, change in zip(entry.edits, commit.record.changes, strict=True):
            parents = [parent for ref in change.parents if (parent := self.find(ref))]
            if len(parents) < len(change.parents):
                raise PeerError(f"an edit of {change.path!r} builds on one that does not exist")
            edits.append(derive(edit_id, commit.id, entry.node or "", change, parents))
            followed += parents
            if change.resolves:
                rows = [(encode(v), encode(c)) for c in change.resolves for v in c.versions]
                self._index.execute_many("INSERT OR IGNORE INTO resolved VALUES (?, ?)", rows)
                touched.update((note.path, "") for note in self.in_conflict())
        touched.update((edit.path, edit.origin) for edit in edits + followed)
        if followed:
            gone = listed(parent.id for parent in followed)
            places = self._index.column(f"SELECT place FROM heads WHERE id IN {EACH}", gone)
            touched.update((place, "") for place in places if place)
            self._index.execute(f"DELETE FROM heads WHERE id IN {EACH}", [gone])
        self._index.execute_many(
            "INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?)",
            [(e.id, entry.seq, e.path, e.blob, e.origin, encode(e)) for e in edits],
        )
        self._index.execute_many(
            "INSERT INTO heads VALUES (?, ?, ?, ?, NULL, NULL)",
            [(e.id, e.origin, e.path.casefold(), e.path if e.blob else None) for e in edits],
        )

    def settle(self, touched: Touched) -> None:
        ordered = sorted(touched)
        for start in range(0, len(ordered), _SETTLED_AT_ONCE):
            self._settle(ordered[start : start + _SETTLED_AT_ONCE])

    def _settle(self, touched: Sequence[tuple[str, str]]) -> None:
        @cache
        def is_folder(path: str) -> bool:
            query = "SELECT 1 FROM heads WHERE live_path > ? AND live_path < ? LIMIT 1"
            return bool(self._index.value(query, *under(path)))

        paths = {path for path, _ in touched}
        folders = {f"{path.rpartition('/')[0]}/" for path in paths}
        keys = {name.casefold() for name in paths.union(*map(folders_of, folders))}
        keys |= {origin for _, origin in touched}
        heads: dict[int, Edit] = {}
        places: dict[int, str | None] = {}
        asked: set[str] = set()
        while new := keys - asked:
            asked |= new
            for head, place in self._heads_with(new):
                heads[head.id], places[head.id] = head, place
                names = [head.path, place or head.path]
                if head.blob and is_folder(head.path):
                    names.append(beside(head.path))
                paths.update(names)
                keys.update((head.origin, *map(str.casefold, names)))

        notes = settle(list(heads.values()), is_folder, self)
        moves = []
        for note in notes:
            for head_id in note.heads:
                place = None if heads[head_id].path == note.path else note.path
                if place != places[head_id]:
                    moves.append((place, place and place.casefold(), head_id))
        self._index.execute_many("UPDATE heads SET place = ?, place_fold = ? WHERE id = ?", moves)
        notes += map(Note, paths - {note.path for note in notes})
        revision = self.revision() + 1
        self._index.execute_many(
            """INSERT INTO notes VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE
               SET blob = ?2, conflicts = ?3, revision = ?4, due = ?5, data = ?6
               WHERE data != ?6""",
            [
                (n.path, n.blob, len(n.conflicts), revision, int(Due.of(n)), encode(n))
                for n in notes
            ],
        )

    def _heads_with(self, keys: set[str]) -> list[tuple[Edit, str | None]]:
        each = EACH.replace("?", "?1")
        query = f"""SELECT data, place FROM heads JOIN edits USING (id)
            WHERE heads.origin IN {each} OR fold IN {each} OR place_fold IN {each}"""
        rows = self._index.execute(query, [listed(keys)])
        return [(decode_edit(data), place) for data, place in rows]

    def _first(self, query: str, *parameters: object) -> Edit | None:
        data = self._index.value(query, *parameters)
        return decode_edit(data) if data else None
