"""Finds what a note's conflicts are about, in the note as it stands now.

History lists only the versions that clashed. So the merges that listed them are done again, and
each clash is followed from the merged text through whatever was saved since.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from protocol import limits
from protocol.commits import ConflictKind
from vault import merge
from vault.history.commits import History
from vault.history.edits import Edit, Note, sources
from vault.history.recall import read, recall
from vault.history.settle import conflict_of
from vault.merge import frontmatter, json_values
from vault.merge.words import merge_line
from vault.review.diff import Comparison
from vault.review.texts import can_splice, lines_of
from vault.review.trace import Trace, forks, known_to, versions_in


class Side(NamedTuple):
    edit: Edit
    lines: tuple[bytes, ...] = ()


class Clash(msgspec.Struct, frozen=True):
    """A choice between sides: of some lines, of a JSON key's value, of the file or of its name."""

    kind: ConflictKind
    scope: Literal["lines", "key", "file", "name"]
    sides: tuple[Side, ...]  # the last one stands, and has the lines that are there now
    at: int = 0  # where its lines start
    place: tuple[int, ...] = ()  # its lines, between which others may have been added
    key: tuple[str, ...] = ()
    holds_both: bool = False  # what stands has both sides' work, so keeping both changes nothing


class Finder:
    """Finds clashes in one text of a note."""

    def __init__(self, history: History, note: Note) -> None:
        self._history, self._note = history, note
        self.lines = lines_of(history, note) if note.blob else None
        self._lines_of = cache(lambda version: lines_of(history, version) or [])

    def all(self) -> list[Clash]:
        """From the top of the note. Raises UnmergedError if some version is not here."""
        history, note = self._history, self._note
        found = [clash for fork in forks(history, note) for clash in self._of_fork(fork)]
        for conflict in note.conflicts:
            versions = versions_in(history, conflict)
            if conflict.kind == "stale-save":
                found += chain.from_iterable(map(self._of_stale_save, versions))
            elif conflict.kind == "join":
                standing = sources(versions)[-1]
                for joined in (edit for edit in versions if edit.joined and edit != standing):
                    found += self._between("join", joined, standing, standing.as_note)
            elif conflict.kind == "lost":  # there is a choice only if the bytes have turned up
                if not history.objects.absent(edit.blob for edit in versions if edit.blob):
                    found.append(_whole("lost", versions))
            elif conflict.kind == "path":
                found.append(Clash("path", "name", tuple(map(Side, versions))))
            elif not all(edit.blob for edit in versions):
                found.append(_whole(conflict.kind, sorted(versions, key=lambda e: bool(e.blob))))
            elif not any(clash.kind == conflict.kind for clash in found):
                found += self._of_an_older_merge(conflict.kind, versions)
        return self.combined(found)

    def _of_fork(self, heads: Sequence[Edit]) -> Iterator[Clash]:
        listed = {conflict.kind for conflict in self._note.conflicts}
        for clash in self.of_merge(heads):
            conflict = conflict_of(clash.kind, (side.edit for side in clash.sides))
            if clash.kind in listed and not self._history.heads.is_resolved(conflict):
                yield clash

    def of_merge(self, heads: Sequence[Edit]) -> Iterator[Clash]:
        """The clashes of one merge."""
        history, path = self._history, self._note.path
        if not (clashes := history.merges.result(path, heads).clashes):
            return
        merged = recall(history, path, heads)
        trace = self._trace(heads, merged)
        for clash in clashes:
            edits = history.versions.get(side.version.id for side in clash.sides)
            sides = tuple(map(Side, edits, (side.lines for side in clash.sides)))
            if clash.key:
                yield self._at_key(clash, sides)
            elif clash.place is None or not any(side.lines for side in sides):
                # The note was taken whole, so each side is all that its node had saved by then.
                last = {head.node: head for head in heads if len({e.node for e in edits}) > 1}
                edits = [last.get(edit.node, edit) for edit in edits]
                for edit in edits:
                    rival = next((other for other in reversed(edits) if other != edit), edit)
                    yield from self._between(clash.kind, edit, rival, merged)
            elif trace:
                place = _widened(clash.place, trace.then, self._belonging(clash, edits))
                yield self._with_its_keys(_followed(clash.kind, sides, place, trace))
            else:
                yield _whole(clash.kind, edits)

    def _belonging(self, clash: merge.Clash, edits: Sequence[Edit]) -> Counter[bytes]:
        """Lines that stand or fall with a clash, though the merge did not dispute them.

        Those are a heading or fence that it brought back, and the tail of a block that won.
        """
        history, deleter, winner = self._history, edits[0], edits[-1]
        if clash.kind == "edit-delete":
            before = recall(history, deleter.path, history.versions.get(deleter.sources))
            return Counter(self._lines_of(before)) - Counter(self._lines_of(deleter))
        tails: Counter[bytes] = Counter()
        if len(clash.place or ()) > 1:
            start = 0
            for span in history.versions.operations(winner) or ():
                if span.kind == "rewrite" and span.start is None:
                    tails.update(self._lines_of(winner)[start : start + span.count])
                start += span.count
        return tails

    def _of_stale_save(self, save: Edit) -> list[Clash]:
        history = self._history
        own = [c for c in save.conflicts if c.kind == "stale-save" and c.versions[-1] == save.ref]
        if not own or not (lacked := versions_in(history, own[-1])[:-1]):
            return []
        peer = next((edit for edit in reversed(lacked) if edit.node != save.node), lacked[-1])
        if missed := [edit for edit in lacked if edit.id not in save.parents]:
            merged = recall(history, self._note.path, [*missed, save])
            found = self._between("stale-save", save, peer, merged)
            return [replace(clash, holds_both=clash.scope == "lines") for clash in found]
        # The save stood. Of all that it changed, only the lines that had just come are in doubt.
        before = recall(history, self._note.path, lacked)
        found = self._between("stale-save", peer, save, save.as_note, before)
        old = set(lines_of(history, known_to(history, save, peer)) or ())
        recent = [
            replace(clash, sides=(Side(peer, lines), clash.sides[-1]))
            for clash in found
            if (lines := tuple(line for line in clash.sides[0].lines if line not in old))
        ]
        return recent or found

    def _of_an_older_merge(self, kind: ConflictKind, versions: Sequence[Edit]) -> list[Clash]:
        """Format 1 listed what merges today. Its clashes are the changes that it left out."""
        history, last = self._history, max(versions, key=lambda edit: edit.order)
        later = (e for e in history.versions.after(last) if e.blob and _lists(e, last))
        first = min(later, key=lambda edit: edit.order, default=None)  # the same on every node
        stood = first.as_note if first else self._note
        trunk = history.merges.trunk(versions)
        base = set() if trunk is None else set(self._lines_of(history.versions.get([trunk])[0]))
        found = []
        for edit in versions:
            rival = next((other for other in reversed(versions) if other != edit), edit)
            for clash in self._between(kind, edit, rival, stood):
                lost, won = (set(side.lines) for side in clash.sides)
                if clash.scope == "file" or lost - base or (won - lost) & base:
                    found.append(clash)
        return found

    def _between(
        self, kind: ConflictKind, loser: Edit, winner: Edit, stood: Note, lost: Note | None = None
    ) -> list[Clash]:
        """A clash wherever a version differs from the text that stood in its place."""
        lost = lost or loser.as_note
        if lost.blob == stood.blob:
            return []
        trace = self._trace([loser, winner], stood)
        theirs = lines_of(self._history, lost) if trace else None
        if not trace or theirs is None or not can_splice(self._note.path, trace.now):
            return [_whole(kind, [loser, winner])]
        found = []
        for old, new in Comparison(theirs, trace.then).changes():
            sides = Side(loser, tuple(theirs[old.start : old.stop])), Side(winner)
            found.append(_followed(kind, sides, new, trace))
        return found

    def _trace(self, edits: Sequence[Edit], stood: Note) -> Trace | None:
        """None unless the note was text then, and is now."""
        if self.lines is None or (then := lines_of(self._history, stood)) is None:
            return None
        return Trace(self._history, self._note, edits, then, self.lines)

    def _with_its_keys(self, clash: Clash) -> Clash:
        """In frontmatter, a clash covers each key that a side sets, wherever that is now."""
        lines = self.lines or []
        if clash.at >= frontmatter.length(entries := frontmatter.split(lines)):
            return clash
        keys = {key for side in clash.sides for key in keyed(side.lines)}
        owners = [key for key, entry in entries.items() for _ in entry]
        place = tuple(sorted({*clash.place, *(n for n, key in enumerate(owners) if key in keys)}))
        standing = Side(clash.sides[-1].edit, tuple(lines[number] for number in place))
        at = place[0] if place else max(clash.at, 1)
        return replace(clash, sides=(*clash.sides[:-1], standing), at=at, place=place)

    def _at_key(self, clash: merge.Clash, sides: tuple[Side, ...]) -> Clash:
        if self._note.size <= limits.MERGE_BYTES:
            with suppress(merge.Unmergeable, LookupError, TypeError):
                value = json_values.parse(read(self._history, self._note))
                for key in clash.key[:-1]:
                    value = value[key]
                if isinstance(value, dict):
                    now = [json_values.dump(value[key]) for key in clash.key[-1:] if key in value]
                    standing = Side(sides[-1].edit, tuple(now))
                    return Clash(clash.kind, "key", (*sides[:-1], standing), key=clash.key)
        return _whole(clash.kind, [side.edit for side in sides])

    def combined(self, found: Sequence[Clash]) -> list[Clash]:
        """Clashes over the same thing are one choice, and one whose sides agree is none."""
        groups: list[list[Clash]] = []
        owner: dict[object, list[Clash]] = {}
        for clash in sorted(found, key=lambda clash: (clash.scope == "lines", clash.at)):
            lost = clash.sides[0].lines if clash.scope == "lines" else ()
            claims = clash.place or [(clash.scope, clash.key, clash.at, lost)]
            if not (group := next((owner[claim] for claim in claims if claim in owner), None)):
                groups.append(group := [])
            group.append(clash)
            owner.update(dict.fromkeys(claims, group))
        return [clash for clash in map(self._as_one, groups) if _is_a_choice(clash)]

    def _as_one(self, group: list[Clash]) -> Clash:
        lines, last = self.lines or [], group[-1]
        place = tuple(sorted({number for clash in group for number in clash.place}))
        sides: dict[int, Side] = {}
        for clash in group:
            others = [number for number in place if number not in clash.place]
            above = [lines[number] for number in others if number < clash.at]
            below = [lines[number] for number in others if number >= clash.at]
            for edit, own in clash.sides[:-1]:
                sides[edit.id] = Side(edit, (*above, *own, *below))
        winners = [clash.sides[-1] for clash in group]
        standing = next((side for side in winners if side.edit.id not in sides), winners[-1])
        if place:
            standing = Side(standing.edit, tuple(lines[number] for number in place))
        losers = (side for side in sides.values() if side.edit != standing.edit)
        holds_both = all(clash.holds_both for clash in group)
        every = (*losers, standing)
        return replace(last, sides=every, at=group[0].at, place=place, holds_both=holds_both)


def keyed(lines: Sequence[bytes]) -> frontmatter.Entries:
    """Some lines of frontmatter, by their keys."""
    entries = frontmatter.split([b"---", *lines, b"---"])
    fences = (frontmatter.OPENING, frontmatter.CLOSING)
    return {key: entry for key, entry in entries.items() if key not in fences}


def _lists(edit: Edit, version: Edit) -> bool:
    return any(version.ref in conflict.versions for conflict in edit.conflicts)


def _widened(place: range, lines: Sequence[bytes], belonging: Counter[bytes]) -> range:
    start, stop = place.start, place.stop
    while stop < len(lines) and lines[stop].strip() and belonging[lines[stop]] > 0:
        belonging[lines[stop]] -= 1
        stop += 1
    while start and lines[start - 1].strip() and belonging[lines[start - 1]] > 0:
        belonging[lines[start - 1]] -= 1
        start -= 1
    return range(start, stop)


def _followed(kind: ConflictKind, sides: Sequence[Side], lines: range, trace: Trace) -> Clash:
    """A clash at these lines of an earlier text, as it is now."""
    place = tuple(sorted(line for line in map(trace.line, lines) if line is not None))
    stood, now = trace.then[lines.start : lines.stop], tuple(trace.now[line] for line in place)
    losers = (Side(side.edit, _edited_alike(side.lines, stood, now)) for side in sides[:-1])
    at = place[0] if place else trace.gap(lines.start)
    return Clash(kind, "lines", (*losers, Side(sides[-1].edit, now)), at, place)


def _whole(kind: ConflictKind, edits: Sequence[Edit]) -> Clash:
    return Clash(kind, "file", tuple(map(Side, edits)))


def _is_a_choice(clash: Clash) -> bool:
    if clash.scope in ("lines", "key"):
        return len({side.lines for side in clash.sides}) > 1
    return len({side.edit.path if clash.scope == "name" else side for side in clash.sides}) > 1


def _edited_alike(
    lost: tuple[bytes, ...], stood: Sequence[bytes], now: Sequence[bytes]
) -> tuple[bytes, ...]:
    """The lines that lost, with what was since done to other words of those that won."""
    if not len(lost) == len(stood) == len(now):
        return lost
    return tuple(
        merge_line(base, edited, line, lambda _, line=line: line, cell="|") or line  # type: ignore[misc]
        for line, base, edited in zip(lost, stood, now, strict=True)
    )
