"""What each line stands under: a heading, a list item, a table's header or a code fence."""

import re
from collections.abc import Sequence

from vault.merge.text import HEADING, ITEM

_FENCE = re.compile(rb"[ \t]*(`{3,}+(?!.*`)|~{3,})")
_TABLE_RULE = re.compile(rb"(?=.*\|)(?=.*-)[-:| \t]+")
_QUOTED = re.compile(rb'"[^"]*"|\[\[[^\[\]]*\]\]|\\.')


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
            heading, expanded = HEADING.match(line), line.expandtabs(4)
            depth = len(heading[1]) - 7 if heading else len(expanded) - len(expanded.lstrip())
            while above and above[-1][1] >= depth:
                above.pop()
            found[index] = (above[-1][0],) if above else ()
            if heading or ITEM.match(line):
                above.append((index, depth))
            fence, opened = _FENCE.match(line), index
            table = (index - 1, index) if index > start and _TABLE_RULE.fullmatch(line) else ()
        else:
            table = ()
    return found


def has_other_columns(before: bytes, after: bytes, cell: bytes) -> bool:
    """Whether columns came, went or changed places. One that was only renamed is the same."""

    def names(header: bytes) -> list[bytes]:
        plain = _QUOTED.sub(lambda quoted: quoted[0].replace(cell, b""), header)
        return [name.strip() for name in plain.strip(b" |").split(cell)]

    old, new = names(before), names(after)
    return len(old) != len(new) or (old != new and sorted(old) == sorted(new))
