"""Frontmatter is merged by key, and its lists by item. Values keep their spelling."""

import re
from collections.abc import Sequence
from itertools import chain, islice

from vault.merge.threeway import LastWrite, changed, merge_keys

Entry = tuple[bytes, ...]  # a key's line, and those up to the next key
Entries = dict[bytes, Entry]

OPENING, CLOSING = b"\0opening", b"\0closing"  # the fences' keys
TIME_OF_DAY = re.compile(rb"(?<![\d:])\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?")
_STAMP = re.compile(
    rb"[^:]*(?:creat(?:ed|ion)|modif|update|edited|changed|saved|synced|seen|viewed|opened"
    rb"|accessed|touched|stamp|[cm]time|(?:create|edit|sync)\W?_?(?:time|date)|last[^:]*:\W*\d)",
    re.IGNORECASE,
)
_DATE = re.compile(rb"\W*(?:date|time)\W*:", re.IGNORECASE)
_DEGREES = re.compile(rb"-?\d+\.\d+ -?\d+\.\d+")
_KEY = re.compile(rb"""("[^"]*"|'[^']*'|[^\s#"'-][^:]*):(?:\s|$)""")
_INLINE_ITEM = re.compile(
    rb"""\s*("(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|[^,"'\[\]{}][^,\[\]{}]*+)\s*,"""
)
_SET = re.compile(rb"(?:tags|aliases|cssclasses):")
_EMPTY = (b"", b"null", b"~", b'""')
_LONGEST = 5000  # lines


def split(lines: Sequence[bytes]) -> Entries:
    """The frontmatter that these lines start with. The entries' lines are its lines, in order."""
    if not lines or lines[0].rstrip() != b"---":
        return {}
    ends = (n for n, line in enumerate(islice(lines, 1, _LONGEST), 1) if _is_fence(line))
    entries = _entries(lines[1:end], b"") if (end := next(ends, 0)) else None
    if entries is None:
        return {}
    return {OPENING: (lines[0], *entries.pop(b"", ())), **entries, CLOSING: (lines[end],)}


def length(entries: Entries) -> int:
    return sum(map(len, entries.values()))


def _is_fence(line: bytes) -> bool:
    return line.rstrip() in (b"---", b"...")


def _entries(lines: Sequence[bytes], indent: bytes) -> Entries | None:
    """None unless only comments come before the first key. They are under the key b""."""
    entries: dict[bytes, list[bytes]] = {}
    key = b""
    for line in lines:
        if line.startswith(indent) and (match := _KEY.match(line, len(indent))):
            key = match[1].strip().strip(b"\"'") or b"\0"
            while key in entries:  # a file may well have a key twice
                key += b"\0"
        elif not key and line.strip()[:1] not in (b"", b"#"):
            return None
        entries.setdefault(key, []).append(line)
    return {key: tuple(entry) for key, entry in entries.items()}


def is_stamp(line: bytes, *, is_new: bool) -> bool:
    """Whether a key only says when the note was touched, which is not worth a conflict.

    A template fills in `date` and `time`. Whoever changes them later means it.
    """
    return bool(TIME_OF_DAY.search(line) and (_STAMP.match(line) or (is_new and _DATE.match(line))))


def merge(base: Entries, left: Entries, right: Entries, last_write: LastWrite) -> Entries:
    merged = _by_key(base, left, right, last_write)
    opening, closing = (merged.pop(fence, None) for fence in (OPENING, CLOSING))
    if not (merged or opening):
        return {}
    return {OPENING: opening or (b"---",), **merged, CLOSING: closing or (b"---",)}


def _by_key(base: Entries, left: Entries, right: Entries, last_write: LastWrite) -> Entries:
    def merge(key: bytes, old: Entry | None, ours: Entry | None, theirs: Entry | None) -> object:
        return changed(old, ours, theirs, lambda: _both(old, ours, theirs) or last_write((key,)))

    return merge_keys(base, left, right, merge)


def _both(base: Entry | None, left: Entry | None, right: Entry | None) -> Entry | None:
    """Two changes to one key, or None if they clash."""
    if not (left and right):
        return None
    old, ours, theirs = (entry and _plain(entry) for entry in (base, left, right))
    if ours in (old, theirs) or theirs == old:
        return left if theirs == old else right
    before, one, other = _items(base, or_one=True), _items(left), _items(right)
    if not base and {} in (one, other):  # a template's empty property
        return left if other == {} else right
    if before is not None and one is not None and other is not None:
        is_replaced = (
            one.keys() - before and other.keys() - before and before.keys() - one - {*other}
        )
        if is_replaced and not _SET.match(left[0]):
            return None  # each put something else in the place of one item
        if all(_DEGREES.fullmatch(b" ".join(side)) for side in (one, other)):
            return None  # a place on a map is one value
        items = merge_keys(before, one, other, lambda _, old, a, b: a and b if old else b or a)
        return _as_list(list(items.values()), left, right)
    if not (indent := _indent(right)) or _value(left) or _value(right):
        return None
    maps = tuple(_entries(entry[1:], indent) for entry in (base or right[:1], left, right))
    if maps[0] is None or maps[1] is None or maps[2] is None:
        return None
    nested = _by_key(maps[0], maps[1], maps[2], lambda keys: ())  # which marks a clash
    return None if () in nested.values() else (right[0], *chain(*nested.values()))


def _plain(entry: Entry) -> list[bytes]:
    """Without its spacing and quotes, which Obsidian writes anew when any property is set."""
    value = _value(entry)
    is_quoted = value[:1] + value[-1:] in (b'""', b"''")
    return b" ".join((value[1:-1] if is_quoted else value, *entry[1:])).split() or [b""]


def _value(entry: Entry) -> bytes:
    key = _KEY.match(entry[0].lstrip())
    return entry[0].lstrip()[key.end() :].strip() if key else entry[0]


def _indent(entry: Entry) -> bytes:
    line = next((line for line in entry[1:] if line.strip()), b"")
    return line[: len(line) - len(line.lstrip())]


def _items(entry: Entry | None, *, or_one: bool = False) -> dict[bytes, Entry] | None:
    """A list's items, without dash and indentation, by their text. None if it is no list."""
    if not entry:
        return {}
    value, indent = _value(entry), _indent(entry)
    below = [line.removeprefix(indent) for line in entry[1:] if line.strip()]
    items: list[Entry] = []
    if _SET.match(entry[0]) and value not in _EMPTY and not re.search(rb"^[\[{>|]|#", value):
        is_name = entry[0].startswith(b"aliases")  # any other is a single word
        value = b"[%b]" % (value if is_name else b",".join(value.replace(b",", b" ").split()))
    if value[:1] + value[-1:] == b"[]" and not below:
        inside = value[1:-1].rstrip(b", ") + b","
        if _INLINE_ITEM.sub(b"", inside).strip(b","):
            return None
        items = [(item.strip(),) for item in _INLINE_ITEM.findall(inside)]
    elif value not in _EMPTY or (below and below[0][:1] != b"-"):
        return {value.strip(b"\"'"): (value,)} if or_one else None
    for line in below:
        if line[:2].rstrip() == b"-":
            items.append((line[2:].strip(),))
        elif items:
            items[-1] += (line,)
    by_text = {b"\n".join(item).strip(b"\"'"): item for item in items if any(item)}
    return by_text if len(by_text) == sum(map(any, items)) or _SET.match(entry[0]) else None


def _as_list(items: list[Entry], left: Entry, right: Entry) -> Entry:
    """As a block if either side has one, since any item fits there."""
    block = next((entry for entry in (right, left) if b"".join(entry[1:]).strip()), None)
    if not block:
        name = right[0].rstrip().removesuffix(_value(right)).rstrip()
        return (b"%b [%b]" % (name, b", ".join(item[0] for item in items)), *right[1:])
    lines = (line for first, *more in items for line in (b"- " + first, *more))
    return (block[0], *(_indent(block) + line for line in lines))
