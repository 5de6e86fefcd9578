"""Finds the version that a save was made from. Pure: it is handed the texts.

Agents and editors read a note, think, and save it whole. If a peer's edit was written in between,
the save lacks it, and taking it as an edit of the file on disk would undo the peer's.
"""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum, auto
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from vault.guards.likeness import (
    WORD,
    keeps_most,
    likeness,
    most_like,
    parts,
    word_pairs,
    words_apart,
)

_REWORDED, _EDITED = 0.75, 0.5  # how alike two lines are if one is the other, changed
_MOST_PAIRS, _NEIGHBOURS = 10_000, 200
_TRIES = 8  # older versions to try after the last that fitted
_BARE_WORD, _PHRASE_WORDS = re.compile(r"[^\W_]+"), 3
_TICK = re.compile(r"\[.\]")
_TIMESTAMP = re.compile(  # plugins set one at every save; the time of a meeting is content
    r"(?=[\w -]*(?:mod|updat|edit|chang|sav|viewed|opened|access|sync|last|mtime))"
    r"[\w -]+: .*\d\d:\d\d.*",
    re.IGNORECASE,
)
# Two writers may well add the same heading, rule, day, code fence or callout.
_COMMONPLACE = re.compile(r"#+ .*|\W*+(?:\d{4}-\d\d-\d\d\W*)?|[» ]*```\w*|> ?\[!\w+\]")
# Each who adds to a note may set its "Last updated", or put a comma after a list's last item.
_IN_PASSING = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|\b\w{3,9} \d\d?, \d{4}|\d\d? \w{3,9} \d{4}"
    r"|\d\d?:\d\d[\d:.]*|,\Z"
)
_NESTED = "» "  # stands for one level of indentation, however wide


class Replaced(NamedTuple):
    """A peer's edit as this disk saw it: the text that was there, and what was written over it."""

    before: bytes
    after: bytes
    is_out_of_order: bool = False  # a late write is among the next, so they may fit if this fails


class Staleness(NamedTuple):
    """A save that lacks peers' edits. It is listed either way, as the guess may be wrong."""

    base: int | None  # which `Replaced.before` it was made from; None if it stands as it is


class _Sign(Enum):
    """What a save shows of one change that was made to the note."""

    SEEN = auto()
    MISSED = auto()
    UNCLEAR = auto()  # it has a line much like the changed one
    DELETED_TOO = auto()


def staleness(
    save: bytes, current: bytes, replaced: Iterable[Replaced], node: str
) -> Staleness | None:
    """What a save on `node` lacks. None if it was made from `current`, or is to stand unlisted.

    `replaced` is newest first, and is read only as far as needed.
    """
    try:
        return _staleness(save, current, replaced, node.casefold())
    finally:
        parts.cache_clear()


def replaces_unread(save: bytes, current: bytes, before: bytes) -> bool:
    """Whether a save throws away a text that peers have just written in place of `before`.

    So does a deliberate rewrite, so such a save is listed and not merged.
    """
    lacked = () if save.startswith(current) else {*current.splitlines()} - {*save.splitlines()}
    if 4 * sum(map(len, lacked)) <= len(current):  # the usual case, found without parsing
        return False
    old, new, saved = (_lines(text) for text in (before, current, save))
    known, kept = set(old), set(saved)
    own = sorted(kept.difference(old, new))
    lost = [line for line in new if line not in known and line not in kept]
    lost = [line for line in lost if not _COMMONPLACE.fullmatch(line)]
    # The words of a line that was edited, wrapped or restyled are still there, side by side.
    gone = word_pairs(lost) - word_pairs(own)
    is_a_phrase = len(gone) >= _PHRASE_WORDS - 1
    return bool(own) and is_a_phrase and 2 * len(gone) > len(word_pairs(new))


def _staleness(
    save: bytes, current: bytes, replaced: Iterable[Replaced], node: str
) -> Staleness | None:
    lines = cache(_lines)
    best: tuple[int, list[str]] | None = None
    is_unclear = False
    for number, (before, after, is_out_of_order) in enumerate(replaced):
        if number > (best[0] if best else 0) + _TRIES:
            break
        is_appended = len(before) < len(current) and current.startswith(before)
        if is_appended and save.startswith(current):  # the usual case, found without parsing
            break
        saved, version = lines(save), _lines(before)
        signs = _signs(version, lines(current), saved, node)
        if signs[_Sign.SEEN] and not is_out_of_order:
            break
        # Once a save is known to lack some edits, a mere likeness is no sign that it saw others.
        doubts = 2 * signs[_Sign.DELETED_TOO] + (0 if best else signs[_Sign.UNCLEAR])
        if signs[_Sign.MISSED] > doubts and not signs[_Sign.SEEN]:
            # An older version is better only if the best so far has an edit that the save lacks.
            if not best or _is_only_in(best[1], saved, version, _lines(after), node):
                best = number, version
        elif not signs[_Sign.SEEN] and keeps_most(version, saved):
            is_unclear |= (
                bool(signs[_Sign.UNCLEAR])
                or signs[_Sign.MISSED] > signs[_Sign.DELETED_TOO]
                or (after == current and _rewrites_too(version, lines(current), saved))
            )
    if not best:
        return Staleness(None) if is_unclear else None
    (number, version), saved = best, lines(save)
    if saved == version or set(version) < set(saved) <= set(lines(current)):  # it only takes back
        return None
    if not current and not _is_still(version, saved):
        return None
    if set(saved) < set(version):  # an inbox's consumer might do this, or a stale one
        return Staleness(None)
    return Staleness(number) if keeps_most(version, saved) else None


def _rewrites_too(old: list[str], new: list[str], saved: list[str]) -> bool:
    """Whether a peer replaced a line, and the save has a third text for it."""
    in_old, in_new, in_save = set(old), set(new), set(saved)
    return all([in_old - in_new - in_save, in_new - in_old - in_save, in_save - in_old - in_new])


def _is_still(version: list[str], saved: list[str]) -> bool:
    """Whether a save at a name that a peer has vacated is that note, and not the next one.

    A template gives both the same lines. Only the next one lacks a line or has another heading.
    """
    lacked, own = set(version).difference(saved), sorted(set(saved).difference(version))
    if len(lacked) * len(own) > _MOST_PAIRS:
        return False
    return all(not line.startswith("#") and most_like(line, own, _REWORDED) for line in lacked)


def _lines(data: bytes) -> list[str]:
    """The lines that say something, with their depth of indentation and no other spacing."""
    lines, widths = [], [0]
    for raw in data.decode("utf-8-sig", "replace").expandtabs(4).splitlines():
        if words := raw.split():
            width = len(raw) - len(raw.lstrip())
            while widths[-1] > width:
                widths.pop()
            if widths[-1] < width:
                widths.append(width)
            lines.append(_NESTED * (len(widths) - 1) + " ".join(words))
    if lines[:1] == ["---"] and "---" in lines[1:]:
        end = lines.index("---", 1)
        lines[:end] = (line for line in lines[:end] if not _TIMESTAMP.fullmatch(line))
    return lines


def _signs(old: list[str], new: list[str], saved: list[str], node: str) -> Counter[_Sign]:
    """What a save shows of the changes from one version to another."""
    in_old, in_new, in_save = set(old), set(new), set(saved)
    alike = _changed_in_passing(in_old, in_new, in_save)
    added, removed = in_new - in_old - alike, sorted(in_old - in_new - alike)
    if any(not _COMMONPLACE.fullmatch(line) for line in added & in_save):
        return Counter([_Sign.SEEN])
    own = [line for line in dict.fromkeys(saved) if line not in in_old and line not in in_new]
    if _is_reformatted(sorted(added - in_save), removed, own):
        return Counter([_Sign.SEEN])
    if (len(own) + len(removed)) * (len(added) + len(removed)) > _MOST_PAIRS:
        own = []  # too much has changed to compare line with line
    signs, unedited = _of_moves(old, new, saved, in_old & in_new & in_save), set(removed)
    signs += _of_repeats(old, new, saved)
    uses_a_template = not old and bool(added & in_save)
    neighbours = list(reversed(new[-_NEIGHBOURS:]))
    for line in sorted(added - in_save):
        if _COMMONPLACE.fullmatch(line) and (uses_a_template or _is_filled_in(line, own)):
            continue  # the blanks of a template are there to be filled in or dropped
        if earlier := most_like(line, removed if own else [], _EDITED):
            unedited.discard(earlier)
            signs.append(_Sign.MISSED if earlier in in_save else _of_edit(earlier, line, own))
        else:
            signs.append(_of_addition(line, own, neighbours, node))
    for line in unedited:
        is_there = line in in_save or most_like(line, own, _REWORDED)
        signs.append(_Sign.MISSED if is_there else _Sign.DELETED_TOO)
    return Counter(signs)


def _changed_in_passing(old: set[str], new: set[str], saved: set[str]) -> set[str]:
    """The lines, old and new, whose date, time or last comma both a peer and the save changed."""
    changed = (old - new - saved, new - old, saved - old)
    if not all(changed):
        return set()
    rests = [{line: _IN_PASSING.sub("", line) for line in lines} for lines in changed]
    in_all = set.intersection(*(set(rest.values()) for rest in rests))
    return {line for rest in rests for line in rest if rest[line] in in_all}


def _is_filled_in(line: str, own: list[str]) -> bool:
    """Whether the line is an empty item, and the save has one like it with words."""
    return not _BARE_WORD.search(line) and any(ours.startswith(line) for ours in own)


def _is_reformatted(added: list[str], removed: list[str], own: list[str]) -> bool:
    """Whether the save has the very words of a new line, with other marks or line breaks."""
    ours, earlier = _bare(own), _bare(removed)
    phrases = (_bare([line]) for line in added[:_NEIGHBOURS] if not _COMMONPLACE.fullmatch(line))
    return any(
        len(phrase.split()) >= _PHRASE_WORDS and phrase in ours and phrase not in earlier
        for phrase in phrases
    )


def _bare(lines: list[str]) -> str:
    """Only the words, each between spaces."""
    return f" {' '.join(_BARE_WORD.findall(' '.join(lines)))} "


def _is_only_in(
    text: list[str], saved: list[str], before: list[str], after: list[str], node: str
) -> bool:
    """Whether a text has the edit from one version to the next, and the save does not."""
    signs = _signs(before, after, text, node)
    has_it = not signs or signs[_Sign.SEEN] or signs[_Sign.DELETED_TOO]
    return bool(has_it) and not _signs(before, after, saved, node)[_Sign.SEEN]


def _of_edit(earlier: str, line: str, own: list[str]) -> _Sign:
    """Whether the save's form of an edited line is nearer to it before or after the edit."""
    if not (ours := most_like(line, own, _EDITED) or most_like(earlier, own, _EDITED)):
        return _Sign.DELETED_TOO
    before, after = words_apart(ours, earlier), words_apart(ours, line)
    if before != after:
        return _Sign.MISSED if before < after else _Sign.SEEN
    return _Sign.UNCLEAR if likeness(ours, line) >= _REWORDED else _Sign.DELETED_TOO


def _of_addition(line: str, own: list[str], neighbours: list[str], node: str) -> _Sign:
    """Whether the save has a peer's new line in another form."""
    if any(_extends(ours, line.lstrip(_NESTED)) for ours in own):
        return _Sign.SEEN
    if not (ours := most_like(line, own, _REWORDED)):
        return _Sign.MISSED
    # In a log, every line is much like the others, and each writer signs its own.
    if _names(ours, node) and not _names(line, node):
        return _Sign.MISSED
    others, alike = [other for other in neighbours if other != line], likeness(ours, line)
    is_series = any(likeness(one, other) >= alike for other in others for one in (ours, line))
    return _Sign.MISSED if is_series else _Sign.UNCLEAR


def _names(line: str, node: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(node)}(?!\w)", line.casefold()))


def _of_moves(old: list[str], new: list[str], saved: list[str], common: set[str]) -> list[_Sign]:
    """Compare which of the lines in all three follow which."""
    before, after, ours = (
        set(pairwise(dict.fromkeys(filter(common.__contains__, lines))))
        for lines in (old, new, saved)
    )
    if before == after:
        return []
    return [_Sign.MISSED if len(ours ^ before) < len(ours ^ after) else _Sign.SEEN]


def _of_repeats(old: list[str], new: list[str], saved: list[str]) -> list[_Sign]:
    """Find the lines that were added once more, as in a tally, and that the save has as before."""
    before, ours = Counter(old), Counter(saved)
    again = (line for line in Counter(new) - before if 0 < ours[line] == before[line])
    return [_Sign.MISSED for line in again if not _COMMONPLACE.fullmatch(line)]


def _extends(ours: str, line: str) -> bool:
    """Whether ours is the line, ticked or with words added."""
    if len(ours) < len(line):
        return False
    rest = iter(WORD.findall(_TICK.sub("", ours)))
    words = WORD.findall(_TICK.sub("", line))
    return not _COMMONPLACE.fullmatch(line) and all(word in rest for word in words)
