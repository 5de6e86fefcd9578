"""Frontmatter, which is merged key by key so that no key is ever doubled."""

import re
from collections import Counter
from collections.abc import Callable

Key = tuple[bytes, int]  # a name, and how many entries of that name come before it
Entries = dict[Key, bytes]  # each key's lines, in order, between the two fences

_OPENING: Key = (b"", -1)
_CLOSING: Key = (b"", -2)
_OPENING_FENCE = re.compile(rb"---[ \t]*+\n")
_CLOSING_FENCE = re.compile(rb"\n(?:---|\.\.\.)[ \t]*+\n")
_NAME = rb"""("[^"\n]*+"|'[^'\n]*+'|(?!- )[^\s#](?>(?:[^:\n]|:(?=\S))*))[ \t]*+:(?=\s)"""
_KEY_LINE = re.compile(rb"^" + _NAME, re.MULTILINE)
_NESTED_KEY_LINE = re.compile(rb"^( ++)" + _NAME, re.MULTILINE)
_NOT_A_COMMENT = re.compile(rb"^[ \t]*+[^#\s]", re.MULTILINE)
_SHAPE = re.compile(rb"\n([ \t]*+)(- |[^#\s])")
_MOST_BYTES = 65536


def split(flat: bytes) -> tuple[Entries, bytes]:
    """A note's frontmatter and its body. Prose between two rules is not frontmatter."""
    opening = _OPENING_FENCE.match(flat)
    closing = opening and _CLOSING_FENCE.search(flat, opening.end() - 1, _MOST_BYTES)
    if not opening or not closing:
        return {}, flat
    end = closing.start() + 1
    keys = list(_KEY_LINE.finditer(flat, opening.end(), end))
    starts = [*(key.start() for key in keys), end]
    if _NOT_A_COMMENT.search(flat, opening.end(), starts[0]):
        return {}, flat
    entries = {_OPENING: flat[: starts[0]]}
    before: Counter[bytes] = Counter()
    for key, stop in zip(keys, starts[1:], strict=True):
        name = key[1].strip(b" \t\"'")
        entries[name, before[name]] = flat[key.start() : stop]
        before[name] += 1
    entries[_CLOSING] = flat[end : closing.end()]
    return entries, flat[closing.end() :]


def merge(left: Entries, right: Entries, base: Entries, settle: Callable[[Key], bytes]) -> Entries:
    """Take each key from the side that changed it. `settle` decides one that both changed."""
    merged: Entries = {}
    for key in _order(left, right, base):
        ours, theirs, old = (entries.get(key, b"") for entries in (left, right, base))
        value = ours if theirs in (ours, old) else theirs if ours == old else settle(key)
        if value:
            merged[key] = value
    if not merged:
        return {}
    opening, closing = merged.pop(_OPENING, b"---\n"), merged.pop(_CLOSING, b"---\n")
    return {_OPENING: opening, **merged, _CLOSING: closing}


def _order(left: Entries, right: Entries, base: Entries) -> list[Key]:
    """One side's keys, with each key that only the other has put after its predecessor."""
    reordered = [key for key in left if key in base] != [key for key in base if key in left]
    lead, other = (left, right) if reordered else (right, left)
    following: dict[Key | None, list[Key]] = {}
    previous = None
    for key in other:
        if key in lead:
            previous = key
        else:
            following.setdefault(previous, []).append(key)
    order = following.get(None, [])
    for key in lead:
        order += [key, *following.get(key, ())]
    return order


def have_one_shape(*values: bytes) -> bool:
    """Whether all are blocks under the same key line, indented alike, and all lists or none."""
    shapes = set()
    for value in values:
        first = _SHAPE.search(value)
        key_line = value.partition(b"\n")[0]
        if not first or not key_line.rstrip(b" \t+-").endswith((b":", b"|", b">")):
            return False
        shapes.add((key_line, first[1], first[2] == b"- "))
    return len(shapes) == 1


def doubles_a_key(merged: bytes, left: bytes, right: bytes) -> bool:
    """Whether a merged value has a nested key twice, where neither side had."""
    return bool(_doubled(merged) - _doubled(left) - _doubled(right))


def _doubled(value: bytes) -> set[tuple[int, bytes]]:
    doubled = set()
    open_maps: dict[int, set[bytes]] = {}
    for line in value.splitlines(keepends=True):
        item = line.lstrip(b" ").startswith(b"- ")
        if key := _NESTED_KEY_LINE.match(line.replace(b"- ", b"  ", 1) if item else line):
            indent, name = len(key[1]), key[2].strip(b" \t\"'")
            open_maps = {i: names for i, names in open_maps.items() if i <= indent - item}
            if name in open_maps.setdefault(indent, set()):
                doubled.add((indent, name))
            open_maps[indent].add(name)
    return doubled


def share_a_key(left: Entries, right: Entries) -> bool:
    return bool(left.keys() & right.keys() - {_OPENING, _CLOSING})
