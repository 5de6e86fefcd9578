"""Lines that took another's place, and the contest when both sides changed the same one."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import takewhile

import msgspec

from vault.merge import diff
from vault.merge.text import is_blank
from vault.merge.weave import Side
from vault.merge.work import Work
from vault.merge.writers import Authors

_MOST_LOOKUPS = 32  # new lines of one hunk whose saves are read before the hunk is paired


class _Change(msgspec.Struct, frozen=True):
    """What one side did to one line of the base."""

    value: list[int]  # the lines that took its place; none if it was deleted
    hunk: dict[bytes, int]  # all the new lines around


class Base(msgspec.Struct, frozen=True):
    """The text that both sides' changes are measured against."""

    lines: diff.Lines
    kept: tuple[dict[int, int], dict[int, int]]
    at_end: bool  # its last line is the note's last
    alone: bool  # it is the only base
    exact: bool  # a line that a side lacks was removed by that side, not by another base


def settle(
    sides: tuple[Side, Side], shared: dict[int, int], base: Base, authors: Authors, work: Work
) -> None:
    """Note where rewritten lines stood, share those rewritten alike, and drop those that lose."""
    old, kept = base.lines, base.kept
    gone = {i for i in set(range(len(old))).difference(*kept) if not is_blank(old[i])}
    if gone and not base.alone:
        # A repeated line may only have been matched badly, unless each side has fewer of it.
        fewer = Counter(old) - (Counter(sides[0].lines) | Counter(sides[1].lines))
        gone = {i for i in gone if old[i] in fewer}
    known = set(shared), set(shared.values())
    changes: tuple[dict[int, _Change], ...] = {}, {}
    for number, side in enumerate(sides):
        side.stood_at.update((j, i) for i, j in kept[number].items() if j in side.dropped)
        for olds, added in diff.hunks(old, side.lines, kept[number]):
            news = [j for j in added if j not in known[number] and j not in side.dropped]
            last = base.at_end and olds.stop == len(old)
            pair = partial(_paired, old, olds, side.lines, added, set(news), last, work)
            if gone.isdisjoint(olds):
                values = pair(set())
            else:
                values = _checked(pair, old, olds, side.lines, news, number, authors)
                hunk = {side.lines[j]: j for j in news}
                changes[number].update((i, _Change(values.get(i, []), hunk)) for i in olds)
            side.stood_at.update((j, i) for i, value in values.items() for j in value)

    for i in sorted(gone):
        both = changes[0][i], changes[1][i]
        firsts = [
            side.lines[change.value[0]] if change.value else b""
            for side, change in zip(sides, both, strict=True)
        ]
        if same := next((t for t in firsts if t and t in both[0].hunk and t in both[1].hunk), b""):
            ours, theirs = (
                change.value[0] if first == same else change.hunk[same]
                for change, first in zip(both, firsts, strict=True)
            )
            if ours not in known[0] and theirs not in known[1]:
                shared[ours] = theirs
                known[0].add(ours)
                known[1].add(theirs)
        elif all(firsts) or (any(firsts) and base.exact):
            writers = (
                authors.writer(number, first) if first else authors.remover(number, old[i])
                for number, first in enumerate(firsts)
            )
            loser = 1 - authors.contest(*writers)
            lines = sides[loser].lines
            sides[loser].dropped.update(
                j for j in both[loser].value if is_blank(lines[j]) or not authors.spared(lines[j])
            )


def _paired(
    old: diff.Lines,
    olds: range,
    lines: diff.Lines,
    added: range,
    news: set[int],
    at_end: bool,
    work: Work,
    inserted: set[int],
) -> dict[int, list[int]]:
    """Lines from another base are paired too, lest a new line be taken for what they replaced."""
    if not news:
        return {}
    rest = [j for j in added if j not in inserted]
    found = diff.successors(old[olds.start : olds.stop], [lines[j] for j in rest], at_end, work)
    values = {
        olds[i]: list(takewhile(news.__contains__, rest[p.start : p.stop]))
        for i, p in found.items()
    }
    return {i: value for i, value in values.items() if value}


def _checked(
    pair: Callable[[set[int]], dict[int, list[int]]],
    old: diff.Lines,
    olds: range,
    lines: diff.Lines,
    news: list[int],
    side: int,
    authors: Authors,
) -> dict[int, list[int]]:
    """Pair a contested hunk, leaving out lines that were only inserted beside the change."""
    worded = [j for j in news if not is_blank(lines[j])]
    even = len(worded) == sum(not is_blank(old[i]) for i in olds)
    looked_up = worded if len(worded) <= _MOST_LOOKUPS else []
    inserted = {j for j in looked_up if authors.rewrote(side, lines[j]) is False}

    def in_block(first: int, j: int) -> bool:
        return is_blank(lines[j]) or bool(
            authors.rewrote(side, lines[j])
            and authors.writer(side, lines[j]) == authors.writer(side, lines[first])
        )

    values = {}
    for i, (first, *rest) in pair(inserted).items():
        rewrote = authors.rewrote(side, lines[first])
        if rewrote or (rewrote is None and (even or diff.are_alike(old[i], lines[first]))):
            values[i] = block = [first, *takewhile(partial(in_block, first), rest)]
            while is_blank(lines[block[-1]]):
                block.pop()
    return values
