"""Repeated lines, such as blank ones, where the text of several bases meets.

No base shows such a seam, so a diff against each would claim one line twice and miss the next.
What it missed would count as new on both sides, and multiply from merge to merge.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from vault.merge.diff import Lines, Match, shared_length
from vault.merge.text import is_blank
from vault.merge.weave import Side, shared_order

START, END = b"\nstart", b"\nend"  # no line can equal these

Gap = tuple[bytes, bytes]  # two landmarks with no other between them


class Layout:
    """One text, cut at the landmarks: the distinct lines of a base that both sides still have."""

    def __init__(self, lines: Lines, landmarks: set[bytes]) -> None:
        marks = [(line, i) for i, line in enumerate(lines) if line in landmarks]
        self.lines = lines
        self.at = dict([(START, -1), *marks, (END, len(lines))])
        self.gaps: dict[Gap, range] = {}
        self.after: dict[bytes, Lines] = {}
        self.before: dict[bytes, Lines] = {}  # nearest line first
        for (upper, i), (lower, j) in pairwise(self.at.items()):
            self.gaps[upper, lower] = range(i + 1, j)
            self.after[upper] = between = lines[i + 1 : j]
            self.before[lower] = between[::-1]


def mend(
    sides: tuple[Side, Side],
    shared: dict[int, int],
    olds: Sequence[Lines],
    matches: Sequence[tuple[Match, Match]],
) -> None:
    """Decide again which of the repeated lines are shared, and which are dropped."""
    ours, theirs = (side.lines for side in sides)
    counts = [Counter(lines) for lines in (ours, theirs, *olds)]
    repeated = {line for count in counts for line, number in count.items() if number > 1}
    repeated.update(filter(is_blank, counts[0].keys() | counts[1].keys()))
    if not repeated:
        return
    for i in [i for i in shared if ours[i] in repeated]:
        del shared[i]
    for side in sides:
        loose = {i for i, line in enumerate(side.lines) if line in repeated}
        side.dropped.difference_update(loose)
        side.moved.difference_update(loose)
    landmarks = {ours[i] for i in shared}
    order = set(pairwise([START, *(ours[i] for i, _ in shared_order(sides, shared)), END]))
    left, right, *bases = (Layout(lines, landmarks) for lines in (ours, theirs, *olds))

    shown = set()
    for gap in left.gaps.keys() & right.gaps.keys():
        if not left.gaps[gap] and not right.gaps[gap]:
            shown.add(gap)
        elif showing := [n for n, base in enumerate(bases) if gap in base.gaps]:
            shown.add(gap)
            n = max(showing, key=lambda n: len(bases[n].gaps[gap]))
            for i in bases[n].gaps[gap]:
                if olds[n][i] in repeated:
                    x, y = (found.kept.get(i, -1) for found in matches[n])
                    if x in left.gaps[gap] and y in right.gaps[gap]:
                        shared[x] = y
                    elif x in left.gaps[gap]:
                        sides[0].dropped.add(x)
                    elif y in right.gaps[gap]:
                        sides[1].dropped.add(y)

    seams = [[gap for gap in layout.gaps if gap not in shown] for layout in (left, right)]
    _share_edges(left, right, bases, seams[0], repeated, shared)
    known = set(shared), set(shared.values())
    for number, layout in enumerate((left, right)):
        for gap in seams[number]:
            lines = layout.after[gap[0]]
            speaks = gap in order and (number == 0 or gap not in left.gaps)
            places, dropped = layout.gaps[gap], sides[number].dropped
            if not speaks and all(i in dropped or layout.lines[i] in repeated for i in places):
                # The other side has these lines too, wherever its order put them.
                top = max(shared_length(lines, b.after.get(gap[0], [])) for b in bases)
                end = max(shared_length(lines[::-1], b.before.get(gap[1], [])) for b in bases)
                old = {*places[:top], *places[len(places) - end :]}
                dropped.update(old - known[number])


def _share_edges(
    left: Layout,
    right: Layout,
    bases: Sequence[Layout],
    seams: Sequence[Gap],
    repeated: set[bytes],
    shared: dict[int, int],
) -> None:
    """Share the lines that follow a landmark in every text, and then those that precede one."""
    layouts = [left, right, *bases]
    taken = set(shared.values())

    def share(mark: bytes, lines: Lines, step: int) -> None:
        for distance, line in enumerate(lines, 1):
            x, y = left.at[mark] + step * distance, right.at[mark] + step * distance
            if line not in repeated or x in shared or y in taken:
                return
            shared[x] = y
            taken.add(y)

    for upper, _ in seams:
        share(upper, agreed([t.after[upper] for t in layouts if upper in t.after]), 1)
    for upper, lower in seams:
        trail = agreed([t.after[upper] for t in layouts if upper in t.after])
        lead = agreed([t.before[lower] for t in layouts if lower in t.before])
        # Lines that would both end one block and start the next stood there once.
        if not (lead and len(trail) >= len(lead) and trail[::-1][: len(lead)] == lead):
            share(lower, lead, -1)


def agreed(runs: Sequence[Lines]) -> Lines:
    return runs[0][: min(shared_length(runs[0], run) for run in runs)]
