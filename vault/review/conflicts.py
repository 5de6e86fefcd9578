"""Shows conflicts: the versions, each clash with its sides, and what some choices would make."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

from protocol import limits
from protocol.commits import SECOND
from vault.history.commits import History
from vault.history.edits import Edit, Note
from vault.history.merges import UnmergedError
from vault.history.recall import read
from vault.review.changes import Difference, difference
from vault.review.clashes import Clash, Finder
from vault.review.diff import CONTEXT_LINES, Comparison, Row, marked, unchanged
from vault.review.plan import Step, Wanted, steps
from vault.review.resolve import Keep, can_keep_both, fingerprint, in_conflict, outcome
from vault.review.trace import versions_in

_COMPARED_BYTES = 256 * limits.KIB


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
        standing, clashes = note.blob if is_here(note) else "", None
        if with_text := len(found) < detailed:
            with suppress(UnmergedError):
                finder = Finder(history, note)
                clashes = _shown(finder.all(), finder.lines or [], standing)
        for conflict in note.conflicts:
            versions = []
            for edit in versions_in(history, conflict):
                versions.append(_contender(edit, (edit.path, edit.blob) == (note.path, standing)))
                if with_text:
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
    plan = outcome(history, note, asked) if asked.seen in (None, seen) else {}
    kept = [wanted for wanted in plan.values() if wanted.version.blob]
    result = (kept[0] if kept else plan.get(path, Wanted(note))).version
    shown = _shown(clashes, finder.lines or [], note.blob if is_here(note) else "")
    return Review(shown, seen, steps(history, plan), difference(history, note, result, context))


def _contender(edit: Edit, stands: bool) -> Contender:
    saved = edit.saved / SECOND
    return Contender(edit.node, edit.commit, saved, edit.path, not edit.blob, edit.size, stands)


def _shown(clashes: Sequence[Clash], lines: list[bytes], standing: str | None) -> list[Shown]:
    """`standing` is the blob that the folder holds, or "" if it has not the note."""
    shown = []
    for clash in clashes:
        sides, last = [], len(clash.sides) - 1
        for number, (edit, own) in enumerate(clash.sides):
            stands = bool(standing) and number == last and clash.scope != "name"
            sides.append(side := _contender(edit, stands))
            if clash.scope in ("lines", "key"):
                other = clash.sides[0 if number == last else last].lines
                became = Comparison(own, other).became
                pairs = {i: other[j] for i, j in became.items()} or dict(enumerate(other))
                side.parts = [marked(line, pairs.get(n)) for n, line in enumerate(own)]
                side.lines = list(map("".join, side.parts))
        end = clash.place[-1] + 1 if clash.place else clash.at
        numbers = range(len(lines) if clash.scope == "lines" else 0)
        near = numbers[: clash.at][-CONTEXT_LINES:], numbers[end:][:CONTEXT_LINES]
        above, below = (unchanged(lines, some, CONTEXT_LINES, 0) for some in near)
        both = can_keep_both(clash) and not clash.holds_both
        shown.append(
            Shown(clash.kind, clash.scope, clash.at + 1, clash.key, sides, both, above, below)
        )
    return shown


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
