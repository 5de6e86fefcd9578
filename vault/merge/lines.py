"""The merge of two sides' lines: which are shared, which were removed, and which compete.

A line is judged against every base, not against one merge of them. Such a merge can order lines
otherwise than the sides did, and that is how a pairwise merge comes to drop and double them.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from vault.merge import blocks, diff, rewrites, seams
from vault.merge.text import is_blank, join_lines
from vault.merge.weave import Side, weave
from vault.merge.work import Work
from vault.merge.writers import Authors

Matches = tuple[diff.Match, diff.Match]


def merge_lines(
    left: bytes,
    right: bytes,
    bases: Sequence[bytes],
    merged_bases: Callable[[], bytes | None],
    authors: Authors,
    work: Work,
) -> bytes:
    if left == right:
        return left
    head, (ours, theirs, *olds), tail = diff.trim([left, right, *reversed(bases)], work)
    judges = len(olds)
    doubt = _in_doubt(olds, ours, theirs)
    if doubt and (settled := merged_bases()) is not None:
        head, (ours, theirs, *olds), tail = diff.trim(
            [left, right, settled, *reversed(bases)], work
        )
        judges, doubt = 1, False
    matches = [(diff.match(old, ours, work), diff.match(old, theirs, work)) for old in olds]
    work.spend(len(ours) + len(theirs))
    sides = Side(ours), Side(theirs)
    shared = _share(sides, matches)
    if len(bases) == 1:
        for side, own, other in zip(sides, matches[0], reversed(matches[0]), strict=True):
            diff.forget_chance_moves(own, side.lines, own.moved - other.kept.keys())
    for pair in matches[:judges]:
        for side, own, other in zip(sides, pair, reversed(pair), strict=True):
            side.dropped.update(own.kept[i] for i in own.kept.keys() - other.kept.keys())
    sides[0].dropped.difference_update(shared)
    sides[1].dropped.difference_update(shared.values())
    _share_inherited(sides, shared, olds, authors)
    if len(bases) > 1:
        work.spend(sum(map(len, olds)))
        seams.mend(sides, shared, olds, matches)
    kept = matches[0][0].kept, matches[0][1].kept
    base = rewrites.Base(olds[0], kept, at_end=not tail, alone=len(bases) == 1, exact=not doubt)
    rewrites.settle(sides, shared, base, authors, work)
    woven = weave(sides, shared, authors)
    return head + join_lines(blocks.keep_whole(woven, [ours, theirs, *olds], authors, work)) + tail


def _in_doubt(olds: Sequence[diff.Lines], ours: diff.Lines, theirs: diff.Lines) -> bool:
    """Whether a side lacks a line that the bases differ on: who removed it is then unclear."""
    if len(olds) == 1:
        return False
    counts = [Counter(old) for old in olds]
    in_both = Counter(ours) & Counter(theirs)
    return any(
        number > in_both[line] and not is_blank(line) and any(c[line] != number for c in counts)
        for count in counts
        for line, number in count.items() - in_both.items()
    )


def _share(sides: tuple[Side, Side], matches: Sequence[Matches]) -> dict[int, int]:
    """The right line for each left line that is the same line of some base."""
    shared: dict[int, int] = {}
    taken: set[int] = set()
    for left, right in matches:
        for i, ours in left.kept.items():
            if ours not in shared and i in right.kept and right.kept[i] not in taken:
                shared[ours] = right.kept[i]
                taken.add(right.kept[i])
        for side, found in zip(sides, (left, right), strict=True):
            side.moved.update(found.kept[i] for i in found.moved)
    return shared


def _share_inherited(
    sides: tuple[Side, Side], shared: dict[int, int], olds: Sequence[diff.Lines], authors: Authors
) -> None:
    """A line that both kept from before the bases, or that one side repeats, is one line."""
    if new_to_both := set(sides[0].lines).intersection(sides[1].lines).difference(*olds):
        ours, theirs = (diff.unique(side.lines) for side in sides)
        for line, i in ours.items():
            if (
                line in new_to_both
                and line in theirs
                and (authors.inherited(line) or authors.repeated(line))
            ):
                shared[i] = theirs[line]
