"""Files that were in the folder before this history knew of it: after a join, or a loss."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Literal

import msgspec

from protocol.paths import folders_of, normal, path_fault
from vault.capture.content import Content
from vault.folder.holds import Hold
from vault.folder.records import Files
from vault.folder.tree import IN_MEMORY
from vault.history.commits import History
from vault.history.edits import Edit, Note
from vault.history.graph import Graph
from vault.history.versions import Versions
from vault.store.index import Index, listed

# join: the mesh's version stays. rebuild: the index was lost. heal: the store was lost.
# restore: the home was put back from a backup that is older than the folder.
Mode = Literal["join", "rebuild", "heal", "restore"]
_VERSIONS_COMPARED = 50


class Preexisting:
    def __init__(self, history: History) -> None:
        self._history = history
        self._index = index = history.index
        self.mode: Mode | None = index.fact("adopting")
        self.awaits_peer = bool(index.fact("awaits_peer"))
        # Once the rest is read, the mode applies only to these held files and folders.
        self._left: set[str] = set(msgspec.json.decode(index.fact("left_to_adopt") or "[]"))

    def begin(self, mode: Mode | None) -> None:
        self._index.set_fact("adopting", mode)
        self._index.set_fact("awaits_peer", False)
        self._index.set_fact("left_to_adopt", None)
        self.mode, self.awaits_peer, self._left = mode, False, set()

    def end_but_for(self, holds: Mapping[str, Hold]) -> None:
        """End the mode, as everything was read. A held file keeps it until its hold ends."""
        if self._left and self._left <= holds.keys():
            return
        held = (normal(s) for s, hold in holds.items() if hold.kind in ("private", "unreadable"))
        paths = (path for path in held if not path_fault(path))
        if not (left := set(filter(self.mode_of, paths))):
            self.begin(None)
        elif left != self._left:
            self._index.set_fact("left_to_adopt", listed(left))
            self._left = left

    def mode_of(self, path: str) -> Mode | None:
        is_over = self._left and self._left.isdisjoint([path, *folders_of(path)])
        return None if is_over else self.mode

    def is_guessed(self, path: str) -> bool:
        """Whether the file may hold edits that this history does not know it to have."""
        return self.mode_of(path) not in (None, "join")

    def old_version(self, path: str, blob: str) -> Note | None:
        """The past version that such a file equals, even a deleted one. It is only out of date."""
        if not self.mode_of(path) or self.awaits_peer:
            return None
        edit = self._history.versions.last_with(path, blob)
        return _as_base(edit) if edit else None

    def base(self, note: Note, content: Content) -> Note | None:
        """What a file that is in no commit came from, if that is known."""
        mode = self.mode_of(note.path)
        if mode == "rebuild":
            return self._likeliest_version(note, content)
        if mode == "heal" and (found := self._surviving_parents(note.path)):
            return Note(note.path, heads=found)
        return None

    def _likeliest_version(self, note: Note, content: Content) -> Note:
        """The version most like the file. The newest may never have reached the disk."""
        latest = self._history.versions.latest(note.path, _VERSIONS_COMPARED)
        versions = [note, *map(_as_base, latest)]
        small = [version for version in versions if version.blob and version.size <= IN_MEMORY]
        if not (content.data and note in small):
            return note
        lines, read = set(content.data.splitlines()), self._history.objects.read_if_here
        return min(small, key=lambda v: len(lines ^ set(read(v.blob or "").splitlines())))

    def _surviving_parents(self, path: str) -> tuple[int, ...]:
        earlier = Path(self._index.fact("earlier_index") or "")
        if not earlier.is_file():
            return ()
        with closing(Index(earlier)) as old:
            file = Files(old).get(path)
            return self._nearest(Versions(old, Graph(old)), file.note.heads if file else ())

    def _nearest(self, old: Versions, ids: Iterable[int]) -> tuple[int, ...]:
        """These edits or, for those that went with the store, their nearest surviving ancestors."""
        waiting, seen, found = list(ids), set(), []
        while waiting:
            if (old_id := waiting.pop()) not in seen:
                seen.add(old_id)
                [edit] = old.get([old_id])
                if survivor := self._history.versions.find(edit.ref):
                    found.append(survivor.id)
                else:
                    waiting += edit.parents
        return tuple(found)


def _as_base(edit: Edit) -> Note:
    return Note(edit.path, edit.blob, edit.size, edit.saved, (edit.id,), edit.conflicts)
