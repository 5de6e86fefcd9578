"""A home that was put back from a backup commits again what it has forgotten.

Lines that it repeats count once in the merge. This finds out that a home is older
than its folder, and joins the notes that it has created a second time under another identity.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from pathlib import Path

from vault.capture.preexisting import Preexisting
from vault.folder.tree import OWN
from vault.guards.same_note import may_share_a_template, resembles
from vault.history.author import Author
from vault.history.commits import History
from vault.history.edits import Edit, Note, sources
from vault.history.graph import Indexed
from vault.history.merges import UnmergedError

_COMPARED = 50  # notes, or versions of one


class Restored:
    def __init__(
        self, root: Path, history: History, author: Author, me: str, preexisting: Preexisting
    ) -> None:
        self._history, self._author, self._me, self._preexisting = history, author, me, preexisting
        self._count = root / OWN / "commits"  # how many the home had when a peer's last came
        self._is_counted = False
        self._forgotten: list[Indexed] = []  # this node's own commits that peers have sent it
        self._restored_at: int | None = history.index.fact("restored_at")
        self._is_due = False

    def open(self) -> None:
        """Find out whether the folder has seen more than history has. Call it in a transaction."""
        known = self._history.graph.last_seq()
        with suppress(OSError, ValueError):
            if int(self._count.read_bytes()) > known and not self._preexisting.mode:
                self._preexisting.begin("restore")
                self._set_restored_at(known)

    def heard(self, entries: Sequence[Indexed], is_all: bool) -> None:
        """These commits have come from a peer, which may have more."""
        self._is_counted &= not entries
        self._forgotten += (entry for entry in entries if entry.node == self._me)
        self._is_due = is_all and bool(self._forgotten or self._restored_at is not None)

    def count(self) -> None:
        """Tell the folder how far history has come. Call it once the index is flushed."""
        if not self._is_counted:
            self._is_counted = True
            with suppress(OSError):  # a full disk holds up nothing for this
                file = os.open(self._count, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
                with open(file, "wb", buffering=0) as opened:
                    opened.write(b"%19d\n" % self._history.graph.last_seq())

    def is_due(self) -> bool:
        return self._is_due and not self._author.read_only

    def join_repeated_notes(self) -> None:
        """Call it when all that was found in the folder has been committed."""
        with self._history.index.transaction():
            for again, first in [*self._under_another_name(), *self._at_the_same_name()]:
                with suppress(UnmergedError):
                    if self._are_alike(again, first):
                        self._join(again, first)
            self._set_restored_at(None)
        self._forgotten, self._is_due = [], False

    def _set_restored_at(self, seq: int | None) -> None:
        self._history.index.set_fact("restored_at", seq)
        self._restored_at = seq

    def _creations(self, commits: Sequence[Indexed]) -> list[Edit]:
        own = (entry for entry in commits if entry.node == self._me)
        edits = (edit for entry in own for edit in self._history.versions.get(entry.edits))
        return [edit for edit in edits if edit.blob and not edit.sources]

    def _under_another_name(self) -> Iterator[tuple[Edit, Edit]]:
        """The backup may hold a new file that was renamed before its first commit."""
        graph, first = self._history.graph, self._creations(self._forgotten)
        again = self._creations(graph.missing(graph.tips(), self._forgotten)) if first else []
        both = {edit.origin for edit in first} & {edit.origin for edit in again}
        apart = ((edit for edit in each if edit.origin not in both) for each in (again, first))
        return product(*(islice(each, _COMPARED) for each in apart))  # type: ignore[return-value]

    def _at_the_same_name(self) -> Iterator[tuple[Edit, Edit]]:
        """A folder that is newer than the home holds notes that peers made meanwhile."""
        if self._restored_at is None:
            return
        graph, versions = self._history.graph, self._history.versions
        since = [graph.at(seq + 1) for seq in range(self._restored_at, graph.last_seq())]
        for again in self._creations(since):
            for other in versions.latest(again.path, _COMPARED) if again.guessed else ():
                if other.id >= since[0].first_edit and other.origin != again.origin:
                    yield again, other

    def _are_alike(self, again: Edit, first: Edit) -> bool:
        """As for a rename. Either may have grown since they parted."""
        ours, theirs = (self._history.text(edit.as_note) for edit in (again, first))
        if may_share_a_template(again.path, first.path, ours):
            return False
        if not (ours and theirs):
            return again.blob == first.blob and again.size > 0
        pairs = ((ours, theirs), (theirs, ours))
        return any(resembles(one, other, of_old=0.6, of_new=0) for one, other in pairs)

    def _join(self, again: Edit, first: Edit) -> None:
        """Commit the two as one note, where the first is now."""
        history, author = self._history, self._author
        places = [history.heads.places([edit.origin]) for edit in (again, first)]
        if [len(each) for each in places] != [1, 1] or places[0] == places[1]:
            return
        notes = [history.notes.get(place) for [place] in places]
        heads = [sources(history.versions.get(note.heads)) for note in notes]
        leaves, stays = (max(each, key=lambda head: len(head.moves)).path for each in heads)
        blob, size, clashes = history.merges.merge(stays, heads[0] + heads[1])
        listed = [c for note in notes for c in note.conflicts if c.kind != "path"] + clashes
        both = Note(stays, heads=notes[0].heads + notes[1].heads, conflicts=tuple(listed))
        group = [author.change(both, blob, size)]
        if leaves != stays:
            group.append(author.vacate(Note(leaves, heads=notes[0].heads)))
        author.commit([group], {})
