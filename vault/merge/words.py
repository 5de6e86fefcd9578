"""Two changes to one line. Both are kept if an unchanged word lies between them."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from itertools import pairwise

from vault.merge.text import common_ends
from vault.merge.threeway import LastWrite, changed

_COMPARED_WORDS = 2000
_SPACELESS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_LETTER = re.compile(f"[{_SPACELESS}]")
_MARKERS = re.compile(r"([\s>]*(?:(?:[-*+]|\d{1,9}[.)]|#{1,6})\s+)?)(\[.\](?:\s+|$)|)(.*)", re.S)
_TABLE_RULE = re.compile(r"[-:|\s]+")
Edit = tuple[int, int, int, int]  # these words of the base became those of the side


def merge_line(
    base: bytes | None, left: bytes | None, right: bytes | None, last: LastWrite, *, cell: str
) -> bytes | None:
    """None is a deleted line. `cell` is the character that parts cells."""

    def both() -> bytes | None:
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
    found = [list(_word(cell).finditer(line)) for line in (base, left, right)]
    old, ours, theirs = ([match[0] for match in matches] for matches in found)
    their_edits = list(_edits(old, theirs, cell))
    made = {(start, stop, *theirs[x:y]) for start, stop, x, y in their_edits}
    our_edits = [e for e in _edits(old, ours, cell) if (*e[:2], *ours[e[2] : e[3]]) not in made]
    edits = sorted([(edit, True) for edit in our_edits] + [(edit, False) for edit in their_edits])
    for (before, was_ours), (after, is_ours) in pairwise(edits):
        between = old[before[1] : after[0]]  # a letter of a script without spaces is half a word
        if was_ours != is_ours and sum(1 if _LETTER.match(word) else 2 for word in between) < 2:
            return None

    def gap(line: str, words: list[re.Match[str]], start: int, stop: int) -> slice:
        end = words[stop].start() if stop < len(words) else len(line)
        return slice(words[start - 1].end() if start else 0, end)

    merged, done, shift = "", 0, 0
    for (start, stop, x, y), is_ours in edits:
        if is_ours:
            place = gap(right, found[2], start + shift, stop + shift)
            merged += right[done : place.start] + left[gap(left, found[1], x, y)]
            done = place.stop
        else:
            shift = y - stop
    return merged + right[done:]


def _edits(old: list[str], new: list[str], cell: str) -> Iterator[Edit]:
    """Cell by cell if both have as many, so that no value slips into another column."""
    bars = [[index for index, word in enumerate(words) if word == cell] for words in (old, new)]
    shared = zip(*bars, strict=True) if len(bars[0]) == len(bars[1]) else ()
    for (i, x), (j, y) in pairwise([(-1, -1), *shared, (len(old), len(new))]):
        start, end = common_ends(old[i + 1 : j], new[x + 1 : y])
        i, j, x, y = i + 1 + start, j - end, x + 1 + start, y - end
        if max(j - i, y - x) > _COMPARED_WORDS:
            yield i, j, x, y
            continue
        for tag, a, b, c, d in SequenceMatcher(None, old[i:j], new[x:y], False).get_opcodes():
            if tag != "equal":
                yield i + a, i + b, x + c, x + d
