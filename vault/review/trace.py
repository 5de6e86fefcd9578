"""Traces a conflict back to the merges that listed it, and their lines forward to the note now."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from protocol.commits import SECOND, Conflict
from vault.history.commits import History
from vault.history.edits import Edit, Note, sources
from vault.review.diff import Comparison
from vault.review.texts import lines_of

_LATELY = 600 * SECOND  # how old the edits that a stale save lacks can be
_WAYPOINTS = 16


class Trace:
    """Where the lines of a text that stood after some edits are in a later text of the note."""

    def __init__(
        self,
        history: History,
        note: Note,
        after: Sequence[Edit],
        then: list[bytes],
        now: list[bytes],
    ) -> None:
        self._history, self._note, self._start = history, note, max(edit.order for edit in after)
        self.then, self.now, self._direct = then, now, Comparison(then, now)

    def gap(self, number: int) -> int:
        return self._direct.gap(number)

    def line(self, number: int) -> int | None:
        """A line that was both moved and edited is found through the versions in between."""
        if number in self._direct.became:
            return self._direct.became[number]
        for step in self._steps:
            if number not in step.became:
                return None
            number = step.became[number]
        return None if number in self._direct.became.values() else number

    @cached_property
    def _steps(self) -> list[Comparison]:
        versions, way = self._history.versions, []
        edits = sources(versions.get(self._note.heads))
        while edits and (last := max(edits, key=lambda edit: edit.order)).order > self._start:
            way.append(last)
            edits = versions.get(last.sources)
        some = way[:: len(way) // _WAYPOINTS + 1][::-1]
        texts = filter(None, (lines_of(self._history, edit) for edit in some))
        return [Comparison(old, new) for old, new in pairwise([self.then, *texts, self.now])]


def versions_in(history: History, conflict: Conflict) -> list[Edit]:
    return list(filter(None, map(history.versions.find, conflict.versions)))


def forks(history: History, note: Note) -> list[list[Edit]]:
    """The heads of each merge that added to a note's conflicts, oldest first."""

    def listed(edit: Edit) -> set[object]:
        return {(c.kind, ref) for c in edit.conflicts for ref in c.versions}

    heads = history.versions.get(note.heads)
    found = {frozenset(edit.id for edit in sources(heads))}
    waiting, seen = heads, set(note.heads)
    while waiting:
        edit, earlier = waiting.pop(), list[int]()
        if undone := edit.reopens and history.versions.find(edit.reopens):
            found.add(frozenset(undone.sources))
            earlier += undone.sources
        if edit.conflicts:
            if not any(listed(edit) <= listed(s) for s in history.versions.get(edit.sources)):
                found.add(frozenset(edit.sources))
            earlier += edit.parents  # deletions too, as a restored note keeps its conflicts
        waiting += history.versions.get(set(earlier) - seen)
        seen.update(earlier)
    every = (sorted(history.versions.get(fork), key=lambda edit: edit.order) for fork in found)
    return sorted((f for f in every if f[1:]), key=lambda fork: [e.order for e in fork[::-1]])


def known_to(history: History, save: Edit, peer: Edit) -> Edit:
    """The last version before a peer's that the author of a save can be taken to have read."""
    while peer.sources:
        peer = history.versions.get(peer.sources[:1])[0]
        if peer.node == save.node or save.saved - peer.saved > _LATELY:
            break
    return peer
