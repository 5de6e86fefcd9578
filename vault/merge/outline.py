"""What each line stands under: a heading, a list item, a table's header or a code fence."""

import re
from collections.abc import Sequence

from vault.merge.text import HEADING, ITEM

FENCE = re.compile(rb"[ \t]*(`{3,}+(?!.*`)|~{3,})")
TABLE_RULE = re.compile(rb"(?=.*\|)(?=.*-)[-:| \t]+")
_UNDERLINE = re.compile(rb"(=+|--+)[ \t]*")
_BOLD = re.compile(rb"(\*\*|__)[^*_]+\1:?[ \t]*")
# A bold line, a callout's title, or what leads into a list
LABEL = re.compile(_BOLD.pattern + rb"|> \[!.*|\S.*:[ \t]*")
TOP = -9  # the depth of the note itself
_BOLD_DEPTH, _LABEL_DEPTH = -2, -1  # below every heading, and above every item


def owners(lines: Sequence[bytes], start: int) -> list[tuple[int, ...]]:
    """For each line from `start` on, the lines that give it its meaning, the nearest first."""
    found: list[tuple[int, ...]] = [()] * len(lines)
    above: list[tuple[int, int]] = []  # the open headings and items, each with its depth
    fence: re.Match[bytes] | None = None
    table: tuple[int, ...] = ()
    opened = 0
    for index in range(start, len(lines)):
        line = lines[index]
        if fence:
            found[index] = (opened,)
            if line.strip().startswith(fence[1]) and not line.strip().strip(b"`~"):
                found[opened + 1 : index] = [(opened, index)] * (index - opened - 1)
                fence = None
        elif table and b"|" in line:
            found[index] = table
        elif line.strip():
            depth, is_owner = _depth(lines, index, start)
            is_apart = index > start and not lines[index - 1].strip()
            if above and above[-1][1] == _LABEL_DEPTH and is_apart and not ITEM.match(line):
                above.pop()  # a label leads only into a list, or the lines right below it
            while above and above[-1][1] >= depth:
                above.pop()
            found[index] = (above[-1][0],) if above else ()
            if _is_underline(lines, index, start):
                found[index] = (index - 1,)
            if is_owner:
                above.append((index, depth))
            fence, opened = FENCE.match(line), index
            table = (index - 1, index) if index > start and TABLE_RULE.fullmatch(line) else ()
            found[index] = table or found[index]
        else:
            table = ()
    return found


def ranks(lines: Sequence[bytes]) -> list[int]:
    """Each line's `rank`, where code has no headings."""
    found = list(map(rank, lines))
    if any(map(FENCE.match, lines)):
        for index, above in enumerate(owners(lines, 0)):
            if above and FENCE.match(lines[above[0]]):
                found[index] = 0
    return found


def rank(line: bytes) -> int:
    """The depth of a heading or a bold line, which is below zero, or else zero."""
    if heading := HEADING.match(line):
        return len(heading[1]) + TOP
    return _BOLD_DEPTH if _BOLD.fullmatch(line) else 0


def _depth(lines: Sequence[bytes], index: int, start: int) -> tuple[int, bool]:
    """How deep a line lies, headings being below zero, and whether it owns the deeper ones."""
    line = lines[index]
    if depth := rank(line):
        return depth, True
    if _is_underline(lines, index, start):
        return (-8 if line.startswith(b"=") else -7), True
    if not ITEM.match(line) and LABEL.fullmatch(line):
        return _LABEL_DEPTH, True
    return indent(line), bool(ITEM.match(line))


def indent(line: bytes) -> int:
    return len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())


def _is_underline(lines: Sequence[bytes], index: int, start: int) -> bool:
    """Whether it makes the line above a heading."""
    if index <= start or not _UNDERLINE.fullmatch(lines[index]):
        return False
    title = lines[index - 1]
    return bool(title.strip()) and not ITEM.match(title) and not HEADING.match(title)
