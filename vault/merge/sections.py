"""Of blocks that were added at one place, what continues the text above comes first.

In the order of their saves, one side's line would often stand under the other's new heading.
"""

from bisect import bisect
from collections.abc import Sequence

from vault.merge.outline import FENCE, LABEL, indent, rank
from vault.merge.text import HEADING

_ATTACHED, _APART = 1000.0, -0.5  # deeper than any item, and between items and headings
Heads = frozenset[int]  # those that have a line


def order(lines: Sequence[bytes], heads: Sequence[Heads], above: bytes) -> list[int]:
    """A line follows those of its heads, and then the others' lines that are at least as deep."""
    depths: dict[int, float] = {}
    placed: list[int] = []
    said = [index for index, line in enumerate(lines) if line.strip()]
    at, is_code = 0, [False] * len(lines)
    for index, line in enumerate(lines):
        if is_first := not index or heads[index] != heads[index - 1]:
            own = (n for n in range(index, 0, -1) if heads[placed[n - 1]] & heads[index])
            at = next(own, 0)
        last = placed[at - 1] if at else None
        in_code = last is not None and is_code[last]
        is_code[index] = in_code != bool(FENCE.match(line))
        if in_code:
            depths[index] = _ATTACHED
        elif line.strip():
            depths[index] = _depth(line, above if last is None else lines[last])
        else:  # it goes with the line below, unless the blocks here end in their blank lines
            below = said[bisect(said, index)] if said and said[-1] > index else index
            is_leading = above.strip() and below > index and heads[below] == heads[index]
            depths[index] = _depth(lines[below], line) if is_leading else _ATTACHED
        if is_first and not in_code and (not line.strip() or LABEL.fullmatch(line)):
            depths[index] = min(depths[index], _APART)
        while at < index and depths[placed[at]] >= depths[index]:
            at += 1
        placed.insert(at, index)
        at += 1
    return placed


def _depth(line: bytes, previous: bytes) -> float:
    if HEADING.match(line):
        return rank(line)
    is_attached = line[:1] in (b"|", b">") and line[:1] == previous[:1]  # a table or a quote
    return _ATTACHED if is_attached else indent(line)
