"""Two changes to one line. Both are kept if an unchanged word lies between them."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from vault.merge.text import common_ends
from vault.merge.threeway import LastWrite, changed

_COMPARED_WORDS = 2000
_SPACELESS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_LETTER = re.compile(f"[{_SPACELESS}]")
_MARKERS = re.compile(r"([\s>]*(?:(?:[-*+]|\d{1,9}[.)]|#{1,6})\s+)?)(\[.\](?:\s+|$)|)(.*)", re.S)
_TABLE_RULE = re.compile(r"[-:|\s]+")
_TICK = re.compile(rb"(?<=[-*+] \[).(?=\] )")


class Edit(NamedTuple):
    """These words of the base became `words`, which start `at` in the side."""

    start: int
    stop: int
    words: tuple[str, ...]
    at: int


def merge_line(
    base: bytes | None, left: bytes | None, right: bytes | None, last: LastWrite, *, cell: str
) -> bytes | None:
    """None is a deleted line. `cell` is the character that parts cells."""

    def both() -> bytes | None:
        if base is None and left and right and (left == unticked(right) or right == unticked(left)):
            return right if left == unticked(right) else left  # a template's task, done by one
        old, ours, theirs = (None if t is None else _decode(t) for t in (base, left, right))
        merged = _by_word(old, ours, theirs, cell) if old and ours and theirs else None
        respaced = [side for side in (ours, theirs) if _is_respaced(old, side, cell)]
        if merged is not None and all(_indent(side) != _indent(old) for side in respaced):
            return merged.encode(errors="surrogateescape")
        if respaced or _is_respaced(ours, theirs, cell):
            return left if respaced == [theirs] else right
        winner: bytes | None = last(())
        return winner

    line: bytes | None = changed(base, left, right, both)
    return line


def unticked(line: bytes) -> bytes:
    return _TICK.sub(b" ", line, 1)


def _decode(line: bytes) -> str:
    return line.decode(errors="surrogateescape")


def _indent(line: str | None) -> int:
    return len(line) - len(line.lstrip()) if line else 0


@cache
def _word(cell: str) -> re.Pattern[str]:
    """A number, a date, an address or a link is one word, so that none is ever made up."""
    apart = f"{re.escape(cell)}。，、！？；："
    whole = r"\[\[[^\[\]]*\]\]" if cell == "|" else '"[^"]*"'
    return re.compile(
        rf"[{apart}]|[〇零一二三四五六七八九十百千万億亿两]+|[\u30a1-\u30fc]+|[{_SPACELESS}]"
        rf"|(?:{whole}|(?![.!?](?:\s|$))[^\s{apart}{_SPACELESS}])+|\S"
    )


def _is_respaced(old: str | None, new: str | None, cell: str) -> bool:
    if old is None or new is None:
        return False
    if "|" in old and _TABLE_RULE.fullmatch(old):
        old, new = (re.sub("-+", "-", line) for line in (old, new))
    return _word(cell).findall(old) == _word(cell).findall(new)


def _by_word(base: str, left: str, right: str, cell: str) -> str | None:
    """The bullet, the checkbox and the words are merged apart."""
    parts = [match.groups() for line in (base, left, right) if (match := _MARKERS.match(line))]
    *markers, (base, left, right) = zip(*parts, strict=True)
    merged = [changed(old, ours, theirs, lambda: None) for old, ours, theirs in markers]
    merged.append(changed(base, left, right, lambda: _splice(base, left, right, cell)))
    return None if None in merged else "".join(merged)


def _splice(base: str, left: str, right: str, cell: str) -> str | None:
    """The right, with the left's edits put in."""
    if any(_hides_a_column(base, side, cell) for side in (left, right)):
        return None
    found = [list(_word(cell).finditer(line)) for line in (base, left, right)]
    old, ours, theirs = ([match[0] for match in matches] for matches in found)
    their_edits = {edit[:3]: edit for edit in _edits(old, theirs, cell)}
    our_edits = {edit for edit in _edits(old, ours, cell) if edit[:3] not in their_edits}
    edits = sorted([*our_edits, *their_edits.values()])
    for before, after in pairwise(edits):
        if (before in our_edits) != (after in our_edits) and _touch(old, before, after, cell):
            return None

    def around(line: str, words: list[re.Match[str]], start: int, stop: int) -> slice:
        end = words[stop].start() if stop < len(words) else len(line)
        return slice(words[start - 1].end() if start else 0, end)

    merged, done, shift = "", 0, 0
    for edit in edits:
        if edit in our_edits:
            place = around(right, found[2], edit.start + shift, edit.stop + shift)
            text = left[around(left, found[1], edit.at, edit.at + len(edit.words))]
            merged, done = merged + right[done : place.start] + text, place.stop
        else:
            shift = edit.at + len(edit.words) - edit.stop
    return merged + right[done:]


def _hides_a_column(base: str, side: str, cell: str) -> bool:
    """Whether a row gained or lost a cell, and equal cells leave it open which."""
    old, new = (line.strip().removeprefix("|").split(cell) for line in (base, side))
    has_equal_cells = any(len(set(map(str.strip, row))) < len(row) for row in (old, new))
    return len(old) != len(new) and has_equal_cells


def _touch(old: list[str], before: Edit, after: Edit, cell: str) -> bool:
    """Edits need a word between them, or else the end of a sentence or cell."""
    if between := old[before.stop : after.start]:
        return len(between) == 1 and bool(_LETTER.fullmatch(between[0]))  # half a word
    if before.stop > after.start or before.start == after.stop:
        return True
    ends = {*old[before.start : before.stop][-1:], *before.words[-1:]}
    starts = {*old[after.start : after.stop][:1], *after.words[:1]}
    return not (ends <= {cell, *".!?。！？"} or starts == {cell})


def _edits(old: list[str], new: list[str], cell: str) -> Iterator[Edit]:
    """Cell by cell if both have as many, so that no value slips into another column."""
    bars = [[index for index, word in enumerate(words) if word == cell] for words in (old, new)]
    shared = zip(*bars, strict=True) if len(bars[0]) == len(bars[1]) else ()
    for (i, x), (j, y) in pairwise([(-1, -1), *shared, (len(old), len(new))]):
        start, end = common_ends(old[i + 1 : j], new[x + 1 : y])
        i, j, x, y = i + 1 + start, j - end, x + 1 + start, y - end
        if max(j - i, y - x) > _COMPARED_WORDS:
            yield Edit(i, j, tuple(new[x:y]), x)
            continue
        for tag, a, b, c, d in SequenceMatcher(None, old[i:j], new[x:y], False).get_opcodes():
            if tag != "equal":
                yield Edit(i + a, i + b, tuple(new[x + c : x + d]), x + c)
