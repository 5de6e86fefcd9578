"""Shows conflicts: the versions, each clash with its sides, and what some choices would make."""

from collections.abc import Callable
from contextlib import suppress

import msgspec

from protocol import limits
from protocol.commits import SECOND
from vault.history.commits import History
from vault.history.edits import Edit, Note
from vault.history.recall import read
from vault.review.changes import Difference, difference
from vault.review.clashes import Clash, Finder, Side
from vault.review.diff import CONTEXT_LINES, Comparison, Row, marked, unchanged
from vault.review.plan import Step, Wanted, steps
from vault.review.resolve import Keep, can_keep_both, fingerprint, in_conflict, outcome
from vault.review.texts import lines_of
from vault.review.trace import versions_in
from vault.store.missing import MissingBytesError

_COMPARED_BYTES = 256 * limits.KIB
_DIFFERING_LINES = 200  # shown of a file that is taken whole


class Contender(msgspec.Struct):
    node: str
    commit: str
    time: float
    path: str
    deleted: bool
    size: int
    stands: bool  # the file is this very version now
    text: str | None = None  # left out of a long list, and for what is not short text
    diff: str | None = None  # from this version to the note as it stands
    lines: list[str] | None = None  # its side of a clash
    parts: list[list[str]] | None = None  # of each line; every second has words that differ


class Shown(msgspec.Struct):
    """A clash. Its last side stands, unless its scope is "name"."""

    kind: str
    scope: str
    line: int
    key: tuple[str, ...]
    sides: list[Contender]
    both: bool  # whether keeping both is a choice of its own
    above: list[Row]
    below: list[Row]


class Listed(msgspec.Struct):
    path: str
    kind: str
    versions: list[Contender]
    clashes: list[Shown] | None = None  # left out as the texts are


class Review(msgspec.Struct):
    clashes: list[Shown]
    seen: str
    steps: list[Step]
    result: Difference  # from the note as it stands


def conflicts(
    history: History, path: str | None, detailed: int, is_here: Callable[[Note], bool]
) -> list[Listed]:
    """The conflicts at a path, or all. The first `detailed` come with their texts and clashes."""
    found: list[Listed] = []
    for note in (note for note in history.notes.in_conflict() if path in (None, note.path)):
        stands, clashes = is_here(note), None
        if with_text := len(found) < detailed:
            with suppress(MissingBytesError):
                finder = Finder(history, note)
                clashes = [_shown(history, note, c, finder.lines, stands) for c in finder.all()]
        for conflict in note.conflicts:
            versions = []
            for edit in versions_in(history, conflict):
                is_it = (edit.path, edit.blob) == (note.path, note.blob)
                versions.append(_contender(edit, stands and is_it))
                if with_text:
                    with suppress(MissingBytesError):
                        _add_texts(history, versions[-1], edit, note)
            own = clashes and [clash for clash in clashes if clash.kind == conflict.kind]
            found.append(Listed(note.path, conflict.kind, versions, own))
    return found


def review(
    history: History, path: str, asked: Keep, context: int | None, is_here: Callable[[Note], bool]
) -> Review:
    """A note's clashes, and what keeping some sides would do. Outdated choices are left out."""
    finder = Finder(history, note := in_conflict(history, path))
    seen = fingerprint(note, clashes := finder.all())
    plan = outcome(history, note, asked, clashes) if asked.seen in (None, seen) else {}
    kept = [wanted for wanted in plan.values() if wanted.version.blob]
    result = (kept[0] if kept else plan.get(path, Wanted(note))).version
    stands = is_here(note)
    shown = [_shown(history, note, clash, finder.lines, stands) for clash in clashes]
    return Review(shown, seen, steps(history, plan), difference(history, note, result, context))


def _contender(edit: Edit, stands: bool) -> Contender:
    saved = edit.saved / SECOND
    return Contender(edit.node, edit.commit, saved, edit.path, not edit.blob, edit.size, stands)


def _shown(
    history: History, note: Note, clash: Clash, lines: list[bytes] | None, is_here: bool
) -> Shown:
    every = _whole_files(history, note, clash, lines) if clash.scope == "file" else clash.sides
    sides, last = [], len(every) - 1
    has_lines = clash.scope in ("lines", "key") or any(side.lines for side in every)
    for number, (edit, own) in enumerate(every):
        sides.append(side := _contender(edit, is_here and number == last and clash.scope != "name"))
        if has_lines and (edit.blob or clash.scope != "file"):
            other = every[0 if number == last else last].lines
            pairs = {i: other[j] for i, j in Comparison(own, other).became.items()}
            pairs = pairs or dict(enumerate(other))
            side.parts = [marked(line, pairs.get(n)) for n, line in enumerate(own)]
            side.lines = list(map("".join, side.parts))
    around = (lines or []) if clash.scope == "lines" else []
    numbers, end = range(len(around)), clash.place[-1] + 1 if clash.place else clash.at
    near = numbers[: clash.at][-CONTEXT_LINES:], numbers[end:][:CONTEXT_LINES]
    above, below = (unchanged(around, some, CONTEXT_LINES, 0) for some in near)
    both = can_keep_both(clash) and not clash.holds_both
    return Shown(clash.kind, clash.scope, clash.at + 1, clash.key, sides, both, above, below)


def _whole_files(history: History, note: Note, clash: Clash, now: list[bytes] | None) -> list[Side]:
    """The side that stands is the file as it is now. Texts have the lines in which they differ."""
    *losers, standing = (side.edit for side in clash.sides)
    if standing.blob != note.blob:
        heads = history.versions.get(note.heads)
        standing = next((head for head in heads if head.blob == note.blob), standing)
    sides, own = [], list[bytes]()
    for edit in losers:
        if now is None or (theirs := lines_of(history, edit)) is None:
            return list(map(Side, (*losers, standing)))
        changes = Comparison(theirs, now).changes()
        lost, own = (
            [theirs[i] for old, _ in changes for i in old],
            [now[j] for _, new in changes for j in new],
        )
        sides.append(Side(edit, tuple(lost[:_DIFFERING_LINES])))
    return [*sides, Side(standing, tuple(own[:_DIFFERING_LINES]))]


def _add_texts(history: History, contender: Contender, edit: Edit, note: Note) -> None:
    if (text := _text(history, edit)) is not None:
        contender.text = text.decode(errors="replace")
        if (current := _text(history, note)) is not None:
            lines = Comparison(text.splitlines(), current.splitlines()).unified()
            contender.diff = b"\n".join(lines).decode(errors="replace")


def _text(history: History, version: Edit | Note) -> bytes | None:
    if version.size > _COMPARED_BYTES:
        return None
    return None if b"\0" in (data := read(history, version)) else data
