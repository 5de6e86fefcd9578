"""The rows of a table or CSV. One is merged by column, as frontmatter is by key."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

from vault.merge.outline import TABLE_RULE

Column = tuple[str, int]  # its name, and how many before it have that name

_SAMPLED_LINES = 50
_QUOTED = re.compile(rb'"[^"]*"')


def separator(path: str, lines: Sequence[bytes]) -> str:
    """What parts the cells. Spreadsheets write a CSV with `;` where the comma marks decimals."""
    if not path.lower().endswith((".csv", ".tsv")):
        return "|"
    plain = [_QUOTED.sub(b"", line) for line in lines[:_SAMPLED_LINES]]
    return max("\t;,", key=lambda cell: sum(cell.encode() in line for line in plain))


@cache
def _cell(cell: str) -> re.Pattern[str]:
    whole = r"\[\[[^\[\]]*\]\]|\\." if cell == "|" else '"[^"]*"'
    return re.compile(rf"((?:{whole}|[^{cell}])*)[{cell}]", re.DOTALL)


def split(row: str, cell: str) -> list[str]:
    return _cell(cell).findall(row + cell) if cell in row else [row]


def columns(header: bytes, cell: str) -> list[Column]:
    seen: Counter[str] = Counter()
    found = []
    for name in map(str.strip, split(header.decode(errors="surrogateescape"), cell)):
        found.append((name, seen[name]))
        seen[name] += 1
    return found


def header(lines: Sequence[bytes], index: int, cell: str) -> bytes:
    """The first row of the table that this line is in. A CSV may have a title above it."""
    bar = cell.encode()
    if cell != "|":
        return next((line for line in lines if bar in line.rstrip(bar)), b"")
    while index and bar in lines[index - 1]:
        index -= 1
    return lines[index]


def name(rows: list[list[str]], headers: list[bytes], cell: str) -> list[Sequence[object]] | None:
    """The columns of a base's row and its sides'. None unless each side only added or removed."""
    found = [columns(each, cell) for each in headers]
    found = [found[0] if len(each) == len(rows[0]) else each for each in found]
    for names, row in zip(found, rows, strict=True):
        if len(names) != len(row) or not ({*names} <= {*found[0]} or {*names} >= {*found[0]}):
            return None
    return list(found)


def has_other_columns(before: bytes, after: bytes, cell: str) -> bool:
    """Whether columns came, went or changed places. One that was only renamed is the same."""
    old, new = (columns(each.strip(b" |"), cell) for each in (before, after))
    return len(old) != len(new) or (old != new and sorted(old) == sorted(new))


def moved_under(row: bytes, before: bytes, after: bytes, cell: str) -> bytes:
    """The row with each cell in its column's new place, if the new header has them all."""
    old, new = columns(before, cell), columns(after, cell)
    values = split(row.decode(errors="surrogateescape"), cell)
    if len(values) != len(old) or not {*old} <= {*new}:
        return row
    empty = " --- " if TABLE_RULE.fullmatch(row) else " " * (cell == "|")
    by_column = dict(zip(old, values, strict=True))
    return cell.join(by_column.get(column, empty) for column in new).encode(
        errors="surrogateescape"
    )
