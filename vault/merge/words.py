"""Two changes to one line. Both are kept if an unchanged word lies between them."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import pairwise, takewhile
from typing import Any, NamedTuple, NoReturn

from vault.merge import cells
from vault.merge.text import common_ends
from vault.merge.threeway import LastWrite, changed, merge_keys

_COMPARED_WORDS = 2000
_SPACELESS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_LETTER = re.compile(f"[{_SPACELESS}]")
# A number, a date, an address or a link is one word, so that none is ever made up.
_WORD = re.compile(
    rf"[〇零一二三四五六七八九十百千万億亿两]+|[\u30a1-\u30fc]+|[{_SPACELESS}]"
    r"|(?:\[\[[^\[\]]*\]\]|[.!?](?=[^\s|])|(?<=\d)[ \xa0\u202f](?=\d)"
    rf"|[^\s.!?|。，、！？；：{_SPACELESS}])+|\S"
)
_STOPS = frozenset(".!?。！？")
_MARKERS = re.compile(r"([\s>]*(?:(?:[-*+]|\d{1,9}[.)]|#{1,6})\s+)?)(\[.\](?:\s+|$)|)(.*)", re.S)
_EDGES = re.compile(r"(?:(\s*)\S(?:.*\S)?)?(\s*)", re.S)  # the space before and after any words
_TABLE_RULE = re.compile(r"[-:|\s]+")
_TICK = re.compile(rb"(?<=[-*+] \[).(?=\] )")
Header = Callable[[bytes], bytes]  # that which a row was written under


class _ClashError(Exception):
    """No one text has both changes."""


class _Edit(NamedTuple):
    """These words of the base became `words`, which start `at` in one side."""

    start: int
    stop: int
    is_later: bool
    words: list[str]
    at: int


class _Stretch(NamedTuple):
    """Some words of a line, with the space on either side."""

    start: int
    stop: int
    text: str
    is_at_end: tuple[bool, bool]


def merge_line(
    base: bytes | None,
    left: bytes | None,
    right: bytes | None,
    last: LastWrite,
    *,
    cell: str,
    header: Header = lambda row: row,
) -> bytes | None:
    """None is a deleted line. `cell` is the character that parts cells."""

    def both() -> bytes | None:
        if base is None and left and right and (left == unticked(right) or right == unticked(left)):
            return right if left == unticked(right) else left  # a template's task, done by one
        old, ours, theirs = (None if t is None else _decode(t) for t in (base, left, right))
        respaced = [side for side in (ours, theirs) if _is_respaced(old, side, cell)]
        if base and left and right and all(_indent(side) != _indent(old) for side in respaced):
            with suppress(_ClashError):
                return _by_parts([base, left, right], cell, header).encode(errors="surrogateescape")
        if respaced or _is_respaced(ours, theirs, cell):
            return left if respaced == [theirs] else right
        winner: bytes | None = last(())
        return winner

    line: bytes | None = changed(base, left, right, both)
    return line


def merge_split(base: bytes, edited: bytes, pieces: list[bytes]) -> list[bytes] | None:
    """The lines that one side broke a line into, with the other's edits. None if they clash."""
    with suppress(_ClashError):
        merged = _splice(*map(_decode, (base, edited, b"\n".join(pieces))))
        return merged.encode(errors="surrogateescape").split(b"\n")
    return None


def unticked(line: bytes) -> bytes:
    return _TICK.sub(b" ", line, 1)


def _decode(line: bytes) -> str:
    return line.decode(errors="surrogateescape")


def _indent(line: str | None) -> int:
    return len(line) - len(line.lstrip()) if line else 0


def _clash() -> NoReturn:
    raise _ClashError


def _is_respaced(old: str | None, new: str | None, cell: str) -> bool:
    if old is None or new is None:
        return False
    if _TABLE_RULE.fullmatch(old) and "|" in old:
        old, new = (re.sub("-+", "-", line) for line in (old, new))
    if "".join(old.split()) != "".join(new.split()):
        return False
    before, after = (list(map(_WORD.findall, cells.split(line, cell))) for line in (old, new))
    return before == after


def _by_parts(lines: list[bytes], cell: str, header: Header) -> str:
    """The bullet, the checkbox and each cell are merged apart."""
    parts = [match.groups() for line in lines if (match := _MARKERS.match(_decode(line)))]
    bullets, boxes, texts = zip(*parts, strict=True)
    opening = "".join(changed(old, ours, theirs, _clash) for old, ours, theirs in (bullets, boxes))
    rows = [cells.split(text, cell) if cell in texts[0] else [text] for text in texts]
    if len(set(boxes)) > 1 or len(rows[0]) > 1:
        was, *sides = (_WORD.findall(" ".join(row)) for row in rows)
        if sides[0] != sides[1] and any(_is_another(was, side) for side in sides):
            raise _ClashError
    names: list[Sequence[object]] = [range(len(rows[0]))] * 3
    if any(len(row) != len(rows[0]) for row in rows):
        names = cells.name(rows, [header(line) for line in lines], cell) or _clash()
    old, ours, theirs = (dict(zip(*each, strict=True)) for each in zip(names, rows, strict=True))

    def by_word(_: object, base: str | None, left: str | None, right: str | None) -> Any:
        if base is None or left is None or right is None:  # the column came or went
            was, one, other = (text and text.strip() for text in (base, left, right))
            return None if changed(was, one, other, _clash) is None else left or right or ""
        is_quoted = cell != "|" and '"' in base + left + right
        return changed(
            base, left, right, _clash if is_quoted else lambda: _splice(base, left, right)
        )

    return opening + cell.join(merge_keys(old, ours, theirs, by_word).values())


def _is_another(old: list[str], new: list[str]) -> bool:
    """Whether another task or row took its place, to which a tick or a cell does not belong."""
    return old[:1] != new[:1] and 2 * len({*old} & {*new}) < min(len({*old}), len({*new}))


def _splice(base: str, left: str, right: str) -> str:
    """The right, with the left's edits put in."""
    found = [list(_WORD.finditer(line)) for line in (left, right)]
    old, (ours, theirs) = _WORD.findall(base), ([word[0] for word in words] for words in found)
    edits = list(_edits(old, theirs, is_later=True))
    made = {(edit.start, edit.stop): edit.words for edit in edits}
    edits += (e for e in _edits(old, ours, is_later=False) if made.get(e[:2]) != e.words)
    edits.sort()
    if any(a.is_later != b.is_later and _touch(old, a, b) for a, b in pairwise(edits)):
        raise _ClashError

    merged, done, shift = "", 0, 0
    for edit in edits:
        if edit.is_later:
            shift = edit.at + len(edit.words) - edit.stop
            continue
        new = _around(left, found[0], edit.at, edit.at + len(edit.words))
        place = _around(right, found[1], edit.start + shift, edit.stop + shift)
        merged, done = merged + right[done : place.start] + _spaced(new, place), place.stop
    return merged + right[done:]


def _around(line: str, words: list[re.Match[str]], start: int, stop: int) -> _Stretch:
    first = words[start - 1].end() if start else 0
    last = words[stop].start() if stop < len(words) else len(line)
    return _Stretch(first, last, line[first:last], (not start, stop >= len(words)))


def _spaced(new: _Stretch, place: _Stretch) -> str:
    """With its own spaces, unless its place has a line break or is at another end of the line."""
    own, there = (_EDGES.findall(each.text)[0] for each in (new, place))
    before, after = (
        there[n] if "\n" in there[n] or new.is_at_end[n] != place.is_at_end[n] else own[n]
        for n in (0, 1)
    )
    if words := new.text.strip():
        return f"{before}{words}{after}"
    if any(place.is_at_end):
        return new.text if new.is_at_end == place.is_at_end else ""
    return str(before if "\n" in before else after or before)


def _touch(old: list[str], before: _Edit, after: _Edit) -> bool:
    """Edits need a word between them, or else the end of a sentence."""
    if between := old[before.stop : after.start]:
        return len(between) == 1 and bool(_LETTER.fullmatch(between[0]))  # half a word
    if before.start == after.stop:  # at one place, only different sentences are both added
        first, second = ([*takewhile(lambda w: w not in _STOPS, e.words)] for e in (before, after))
        if first == second or not {*old[: before.start][-1:]} <= _STOPS:
            return True
    ends = {*old[before.start : before.stop][-1:], *before.words[-1:]}
    return before.stop > after.start or not ends <= _STOPS


def _edits(old: list[str], new: list[str], *, is_later: bool) -> Iterator[_Edit]:
    start, end = common_ends(old, new)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    opcodes = [("replace", 0, len(old), 0, len(new))] if old or new else []
    if 1 < max(len(old), len(new)) <= _COMPARED_WORDS:
        opcodes = list(SequenceMatcher(None, old, new, False).get_opcodes())
    for tag, a, b, c, d in opcodes:
        if tag != "equal":
            yield _Edit(start + a, start + b, is_later, new[c:d], start + c)
