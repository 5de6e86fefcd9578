"""Signs this node's changes into history.

New commits wait in `unannounced`. `Vault.announce` hands them to `node.mesh.sync.replication`,
which has `exchange.send` bundle them.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from protocol import limits
from protocol.commits import Cause, Change, Commit, EditRef, Erased, Record
from protocol.errors import ReadOnlyError
from protocol.signing import Identity
from protocol.versions import RECORD_VERSION
from vault.history.commits import History
from vault.history.edits import Note

_FOLDERS_A_COMMIT = 100  # which fit in it, however long their names


class Author:
    def __init__(
        self,
        history: History,
        identity: Identity,
        name: str,
        clock: Callable[[], int] = time.time_ns,
    ) -> None:
        self._history, self._identity = history, identity
        self.name, self.clock = name, clock
        self.read_only = False  # no member would take its commits, so it makes none
        self.unannounced: list[Commit] = []

    def parents(self, *notes: Note | None) -> tuple[EditRef, ...]:
        ids = dict.fromkeys(head for note in notes if note for head in note.heads)
        return tuple(edit.ref for edit in self._history.versions.get(ids))

    def change(
        self,
        base: Note,
        blob: str | None,
        size: int = 0,
        saved: int | None = None,
        cause: Cause = "save",
    ) -> Change:
        """An edit on top of `base`, which may be an earlier version. A future time is now."""
        now = self.clock()
        saved = now if saved is None else max(min(saved, now), 0)
        anew = not base.heads and bool(self._history.versions.latest(base.path, 1))
        change = Change(base.path, blob, size, saved, self.parents(base), anew=anew, cause=cause)
        if cause == "resolve":
            return replace(change, resolves=base.conflicts)
        return replace(change, conflicts=base.conflicts)

    def stale(self, change: Change, lacks: Note) -> Change:
        """The same edit, listed as a `stale-save` beside the version whose lines it lacks."""
        return replace(change, lacks=self.parents(lacks))

    def move(self, source: Note, onto: Note, blob: str, size: int, saved: int) -> Change:
        """`source` arrives at the path of `onto`. Its own path needs a change in the same group."""
        arrival = self.change(replace(source, path=onto.path), blob, size, saved)
        return replace(arrival, replaces=self.parents(onto))

    def vacate(self, source: Note) -> Change:
        """Leave empty the path that `source` moved from."""
        return replace(self.change(source, None), conflicts=(), moved=True)

    def remove_folders(self, paths: Sequence[str]) -> None:
        """Tell peers that these folders were removed here. Call it in a transaction."""
        for start in range(0, len(paths), _FOLDERS_A_COMMIT):
            some = tuple(paths[start : start + _FOLDERS_A_COMMIT])
            self.sign(f"Remove the folder {some[0]}", removed_folders=some)

    def sign(self, summary: str, **fields: Any) -> None:
        """Commit a record with these fields and no changes. Call it in a transaction."""
        record = Record(RECORD_VERSION, self.clock(), (), self.name, **fields)
        self.unannounced += self._history.commit_record(record, summary, self._identity)

    def commit(self, groups: Sequence[Sequence[Change]], blobs: Mapping[str, bytes]) -> list[Note]:
        """Call it in a transaction. Returns each change as the base of the next."""
        if self.read_only:
            raise ReadOnlyError("change the vault")
        history = self._history
        history.keep([change for group in groups for change in group], blobs)
        groups = [[history.merges.with_operations(c, blobs) for c in group] for group in groups]
        commits = history.commit(groups, self._identity, self.name, self.clock())
        self.unannounced += commits
        entries = filter(None, (history.graph.find(commit.id) for commit in commits if commit.key))
        return [edit.as_note for entry in entries for edit in history.versions.get(entry.edits)]

    def erase(self, erased: Sequence[Erased], path: str | None) -> str:
        """Sign an erasure, and return its commit. Call it in a transaction."""
        if self.read_only:
            raise ReadOnlyError("erase")
        for start in range(0, len(erased), limits.ERASED_BLOBS):
            some = tuple(erased[start : start + limits.ERASED_BLOBS])
            self.sign("Erase versions", erased=some, erased_path=path)
        return self.unannounced[-1].id
