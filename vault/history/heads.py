"""The table of heads: adds a commit's edits, and settles the heads that they touch into notes."""

from collections.abc import Iterable, Sequence
from functools import cache

import msgspec

from protocol.commits import Commit, Conflict, EditRef
from protocol.errors import PeerError
from protocol.paths import folders_of
from vault.history.edits import Edit, Note, derive, sources
from vault.history.graph import Indexed
from vault.history.merges import Merges, UnmergedError
from vault.history.notes import Notes
from vault.history.settle import Content, place_heads, settle
from vault.history.stood import Stood
from vault.history.versions import Versions
from vault.store.index import EACH, Index, encode, listed, under

Touched = set[tuple[str, str]]  # path, origin
_SETTLED_AT_ONCE = 2000


class Heads:
    def __init__(self, index: Index, versions: Versions, notes: Notes, merges: Merges) -> None:
        self._index, self._versions, self._notes, self._merges = index, versions, notes, merges
        self.stood = Stood(index)
        self._waiting: dict[str, str | None] | None = None  # while the present is being settled

    def once_held(self, path: str, blob: str) -> bool:
        """Whether an edit gave this path these bytes, or a merge made them."""
        return bool(self._merges.made(blob) or self._versions.last_with(path, blob))

    def merge(self, path: str, heads: Sequence[Edit]) -> Content:
        try:
            if self._waiting is not None:
                self._merges.require_unerased(path, heads)
            blob, size, clashes = self._merges.merge(path, heads)
        except UnmergedError as error:
            if self._waiting is None:
                raise
            self._waiting[path] = error.fault
            self._merges.wait_for(error.blobs)
            return None, 0, []
        self.stood.add(heads, blob, size)
        return blob, size, clashes

    def places(self, origins: Iterable[str]) -> list[str]:
        """The paths that these notes have now."""
        query = f"""SELECT DISTINCT coalesce(place, live_path) FROM heads
            WHERE live_path NOT NULL AND origin IN {EACH} ORDER BY 1"""
        return self._index.column(query, listed(origins))

    def at(self, path: str) -> list[Edit]:
        """The heads that were saved at a path or are placed there, settled or not."""
        heads = self._heads_with({path.casefold()})
        return [head for head, place in heads if path in (head.path, place)]

    def has(self, edit: Edit) -> bool:
        return bool(self._index.value("SELECT 1 FROM heads WHERE id = ?", edit.id))

    def is_resolved(self, conflict: Conflict) -> bool:
        query = "SELECT conflict FROM resolutions WHERE version = ?"
        rows = self._index.column(query, encode(conflict.versions[0]))
        return any(
            resolved.kind == conflict.kind and set(conflict.versions) <= set(resolved.versions)
            for resolved in (msgspec.msgpack.decode(row, type=Conflict) for row in rows)
        )

    def resolved_by(self, edit: Edit) -> tuple[Conflict, ...]:
        """The conflicts that an edit cleared, unless it has been undone."""
        query = "SELECT DISTINCT conflict FROM resolutions WHERE edit = ? ORDER BY 1"
        rows = self._index.column(query, edit.id) if edit.cause == "resolve" else []
        return tuple(msgspec.msgpack.decode(row, type=Conflict) for row in rows)

    def add(self, commit: Commit, entry: Indexed, touched: Touched) -> None:
        """Record a commit's edits. `settle` must follow, in the same transaction."""
        edits, followed = [], []
        for edit_id, change in zip(entry.edits, commit.record.changes, strict=True):
            parents, replaced = self._find(change.parents), self._find(change.replaces)
            trunk = self._merges.trunk(sources(parents))
            edits.append(derive(edit_id, commit, change, parents, replaced, trunk))
            followed += parents + replaced
            if change.resolves:
                rows = [
                    (encode(v), encode(c), edit_id) for c in change.resolves for v in c.versions
                ]
                self._index.execute_many("INSERT OR IGNORE INTO resolutions VALUES (?, ?, ?)", rows)
                touched.update((note.path, "") for note in self._notes.in_conflict())
            if change.reopens:
                [undone] = self._find([change.reopens])
                self._index.execute("DELETE FROM resolutions WHERE edit = ?", [undone.id])
                # Any head may carry those conflicts, so all are settled again.
                query = "SELECT live_path, origin FROM heads WHERE live_path NOT NULL"
                touched.update(self._index.execute(query))
        given = [edit for old in commit.record.derived if (edit := self._versions.find(old.edit))]
        lost = self._find(commit.record.lost)
        touched.update((edit.path, edit.origin) for edit in edits + followed + given + lost)
        self._versions.add_operations(commit)
        if given or lost:
            self._versions.add_lost(lost)
            self._merges.forget()
        if lost or any(edit.cause == "lost" for edit in edits):
            touched.update(self._waiting_anew())
        if followed:
            gone = listed(parent.id for parent in followed)
            query = f"DELETE FROM heads WHERE id IN {EACH} RETURNING place"
            touched.update((place, "") for place in self._index.column(query, gone) if place)
        self._versions.add(edits, entry.seq)
        self._index.execute_many(
            "INSERT INTO heads VALUES (?, ?, ?, ?, NULL, NULL)",
            [(e.id, e.origin, e.path.casefold(), e.path if e.blob else None) for e in edits],
        )

    def _find(self, refs: Sequence[EditRef]) -> list[Edit]:
        found = {ref: self._versions.find(ref) for ref in refs}
        if None in found.values():
            raise PeerError("an edit builds on one that does not exist")
        return list(filter(None, found.values()))

    def clear(self) -> None:
        """Forget every edit, so that each commit can be added again."""
        self._versions.clear()
        self._merges.forget()
        for table in ("heads", "resolutions"):
            self._index.execute(f"DELETE FROM {table}")

    def retry(self) -> None:
        """Settle the notes that wait, as bytes have come. Call it in a transaction."""
        self.settle(self._waiting_anew())

    def _waiting_anew(self) -> Touched:
        self._merges.wait_for_none()
        return {(path, "") for path in self._notes.waiting()}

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
                paths.update(names)
                keys.update((head.origin, *map(str.casefold, names)))
            if keys <= asked:  # a head may move aside, to a name that has heads of its own
                placed = place_heads(list(heads.values()), is_folder)[0]
                keys.update(map(str.casefold, placed.values()))

        waiting: dict[str, str | None] = {}
        self._waiting = waiting
        try:
            notes = settle(list(heads.values()), is_folder, self)
        finally:
            self._waiting = None
        moves = []
        for note in notes:
            for head_id in note.heads:
                place = None if heads[head_id].path == note.path else note.path
                if place != places[head_id]:
                    moves.append((place, place and place.casefold(), head_id))
        self._index.execute_many("UPDATE heads SET place = ?, place_fold = ? WHERE id = ?", moves)
        notes += map(Note, paths - {note.path for note in notes})
        self._notes.put(note for note in notes if note.path not in waiting)
        self._notes.set_waiting(paths, waiting)

    def _heads_with(self, keys: set[str]) -> list[tuple[Edit, str | None]]:
        """The heads with one of these origins or folded names, each with where it was placed."""
        each = EACH.replace("?", "?1")
        query = f"""SELECT id, place FROM heads
            WHERE origin IN {each} OR fold IN {each} OR place_fold IN {each}"""
        places = dict(self._index.execute(query, [listed(keys)]))
        return [(head, places[head.id]) for head in self._versions.get(places)]
