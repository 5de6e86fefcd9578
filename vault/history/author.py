"""Signs this node's changes into history."""

import time
from collections.abc import Callable, Mapping, Sequence

import msgspec

from protocol.commits import Change, Commit, EditRef
from protocol.errors import ReadOnlyError
from protocol.signing import Identity
from vault.history.commits import History
from vault.history.edits import Note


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
        self, base: Note, blob: str | None, size: int = 0, saved: int | None = None
    ) -> Change:
        """An edit on top of `base`. A time in the future counts as now."""
        now = self.clock()
        saved = now if saved is None else max(min(saved, now), 0)
        return Change(base.path, blob, size, saved, self.parents(base), base.conflicts)

    def rename(self, source: Note, onto: Note, blob: str, size: int, saved: int) -> list[Change]:
        arrival = self.change(msgspec.structs.replace(source, path=onto.path), blob, size, saved)
        return [
            msgspec.structs.replace(arrival, parents=self.parents(source, onto)),
            msgspec.structs.replace(self.change(source, None), conflicts=(), moved=True),
        ]

    def commit(self, groups: Sequence[Sequence[Change]], blobs: Mapping[str, bytes]) -> list[Note]:
        """Call it in a transaction. Returns each change as the base of the next."""
        if self.read_only:
            raise ReadOnlyError("change the vault")
        self._history.objects.add("blob", blobs)
        commits = self._history.commit(groups, self._identity, self.name, self.clock())
        self.unannounced += commits
        return [
            Note(change.path, change.blob, change.size, change.saved, (edit,), change.conflicts)
            for commit in commits
            if commit.key and (entry := self._history.graph.find(commit.id))
            for edit, change in zip(entry.edits, commit.record.changes, strict=True)
        ]
