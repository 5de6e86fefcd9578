"""The table of versions that peers' edits lately replaced on this disk, for `capture.base`."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from protocol.commits import SECOND
from vault.folder.tree import IN_MEMORY
from vault.history.edits import Note
from vault.store.index import Index, encode

_KEPT = 3600 * SECOND


class Replacement(NamedTuple):
    before: Note
    after: str | None  # the blob that was written, or None for a deletion
    at: int
    is_late: bool  # it was saved into a displaced file, so it never followed the one before


_decode = msgspec.msgpack.Decoder(Replacement).decode


class Trail:
    def __init__(self, index: Index, clock: Callable[[], int]) -> None:
        self._index, self._clock = index, clock

    def add(self, replaced: Sequence[tuple[Note, Note | None]], *, is_late: bool = False) -> None:
        """Record each version with the one that was written over it, if both can be compared."""
        now = self._clock()
        rows = [
            (old.path, now, encode(Replacement(old, new.blob if new else None, now, is_late)))
            for old, new in replaced
            if old.size <= IN_MEMORY and (not new or new.size <= IN_MEMORY)
        ]
        if rows:
            self._index.execute("DELETE FROM trail WHERE at < ?", [now - _KEPT])
            self._index.execute_many("INSERT INTO trail VALUES (?, ?, ?)", rows)

    def add_created(self, created: Sequence[Note]) -> None:
        """Record the notes that peers have just started, as writers here may start them too."""
        horizon = self._clock() - _KEPT
        self.add([(Note(note.path), note) for note in created if note.saved > horizon])

    def of(self, path: str) -> Iterator[Replacement]:
        """What was replaced at a path, newest first."""
        query = "SELECT data FROM trail WHERE path = ? ORDER BY rowid DESC"
        return map(_decode, self._index.column(query, path))
