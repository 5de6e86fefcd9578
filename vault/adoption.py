"""Files that were in the folder before this history knew of it: after a join, or a repair."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Literal

from vault.edits import Note
from vault.files import Files
from vault.heads import Heads, decode_edit
from vault.index import Index

# join: the mesh's version stays. rebuild: the index was lost. heal: the store was lost.
Mode = Literal["join", "rebuild", "heal"]


class Adoption:
    def __init__(self, index: Index, heads: Heads) -> None:
        self._index, self._heads = index, heads
        self.mode: Mode | None = index.fact("adopting")
        self.awaits_peer = bool(index.fact("awaits_peer"))

    def set(self, mode: Mode | None, *, awaits_peer: bool = False) -> None:
        self._index.set_fact("adopting", mode)
        self._index.set_fact("awaits_peer", awaits_peer)
        self.mode, self.awaits_peer = mode, awaits_peer

    def old_version(self, path: str, blob: str) -> Note | None:
        """A file that equals a past version, even a deleted one, is only out of date."""
        if not (edit := self._heads.version(path, blob)):
            return None
        return Note(path, blob, edit.size, edit.saved, (edit.id,), edit.conflicts)

    def base(self, note: Note) -> Note | None:
        """What a file that is in no commit came from, if that is known."""
        if self.mode == "rebuild":
            return note
        if self.mode == "heal" and (found := self._surviving_parents(note.path)):
            return Note(note.path, heads=found)
        return None

    def _surviving_parents(self, path: str) -> tuple[int, ...]:
        earlier = Path(self._index.fact("earlier_index") or "")
        if not earlier.is_file():
            return ()
        with closing(Index(earlier)) as old:
            file = Files(old).get(path)
            return self._nearest(old, file.note.heads if file else ())

    def _nearest(self, old: Index, ids: Iterable[int]) -> tuple[int, ...]:
        """Edits that never left this node went with the store; look through them."""
        waiting, seen, found = list(ids), set(), []
        while waiting:
            if (old_id := waiting.pop()) not in seen:
                seen.add(old_id)
                edit = decode_edit(old.value("SELECT data FROM edits WHERE id = ?", old_id))
                if survivor := self._heads.find(edit.ref):
                    found.append(survivor.id)
                else:
                    waiting += edit.parents
        return tuple(found)
