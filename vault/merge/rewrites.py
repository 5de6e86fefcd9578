"""Lines that took another's place, and the contest when both sides changed the same one."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile

import msgspec

from vault.merge import diff
from vault.merge.authors import Authors
from vault.merge.text import is_blank
from vault.merge.weave import Side
from vault.merge.work import Work

_MOST_LOOKUPS = 32  # new lines of one hunk whose saves are read before the hunk is paired


class _Change(msgspec.Struct, frozen=True):
    """What one side did to one line of the base."""

    value: list[int]  # the lines that took its place; none if it was deleted
    hunk: dict[bytes, int]  # all the new lines around


def settle(
    sides: tuple[Side, Side],
    shared: dict[int, int],
    old: diff.Lines,
    kept: tuple[dict[int, int], dict[int, int]],
    at_end: bool,
    authors: Authors,
    work: Work,
) -> None:
    """Note where rewritten lines stood, share those rewritten alike, and drop those that lose."""
    gone = {i for i in set(range(len(old))).difference(*kept) if not is_blank(old[i])}
    known = set(shared), set(shared.values())
    changes: tuple[dict[int, _Change], ...] = {}, {}
    for number, side in enumerate(sides):
        side.stood_at.update((j, i) for i, j in kept[number].items() if j in side.dropped)
        for olds, added in diff.hunks(old, side.lines, kept[number]):
            news = [j for j in added if j not in known[number] and j not in side.dropped]
            last = at_end and olds.stop == len(old)
            pair = partial(_paired, old, olds, side.lines, last, work)
            if gone.isdisjoint(olds):
                values = pair(news)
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
        elif any(firsts):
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
    old: diff.Lines, olds: range, lines: diff.Lines, at_end: bool, work: Work, news: list[int]
) -> dict[int, list[int]]:
    found = diff.successors(old[olds.start : olds.stop], [lines[j] for j in news], at_end, work)
    return {olds[i]: news[place.start : place.stop] for i, place in found.items()}


def _checked(
    pair: Callable[[list[int]], dict[int, list[int]]],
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
    if len(worded) <= _MOST_LOOKUPS:
        news = [
            j for j in news if is_blank(lines[j]) or authors.rewrote(side, lines[j]) is not False
        ]

    def in_block(first: int, j: int) -> bool:
        return is_blank(lines[j]) or bool(
            authors.rewrote(side, lines[j])
            and authors.writer(side, lines[j]) == authors.writer(side, lines[first])
        )

    values = {}
    for i, (first, *rest) in pair(news).items():
        rewrote = authors.rewrote(side, lines[first])
        if rewrote or (rewrote is None and (even or diff.are_alike(old[i], lines[first]))):
            values[i] = block = [first, *takewhile(partial(in_block, first), rest)]
            while is_blank(lines[block[-1]]):
                block.pop()
    return values
