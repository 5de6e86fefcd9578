"""The order of the lines that survive a merge."""

from collections import deque
from itertools import groupby, pairwise
from operator import itemgetter

import msgspec

from vault.merge.diff import Pair, shared_length
from vault.merge.text import is_blank, join_lines
from vault.merge.writers import Authors

Placed = tuple[int, bytes]  # 2i stands for line i of the base, and 2i + 1 for just after it


class Side(msgspec.Struct, frozen=True):
    lines: list[bytes]
    dropped: set[int] = set()  # removed by the other side, or lost to it
    moved: set[int] = set()
    stood_at: dict[int, int] = {}  # the line of the base that a dropped or rewritten line was


def weave(sides: tuple[Side, Side], shared: dict[int, int], authors: Authors) -> list[bytes]:
    order = shared_order(sides, shared)
    left, right = (_gaps(side, [pair[n] for pair in order]) for n, side in enumerate(sides))
    lines = _fill(left.get(-1, []), right.get(-1, []), authors)
    for rank, (i, _) in enumerate(order):
        lines.append(sides[0].lines[i])
        if rank in left or rank in right:
            lines += _fill(left.get(rank, []), right.get(rank, []), authors)
    return lines


def shared_order(sides: tuple[Side, Side], shared: dict[int, int]) -> list[Pair]:
    """Each stretch that the sides order differently follows the one that moved more of it."""
    by_left = sorted(shared.items())
    by_right = sorted(by_left, key=itemgetter(1))
    if by_left == by_right:
        return by_left
    order: list[Pair] = []
    furthest = -1
    for end, (_, j) in enumerate(by_left, 1):
        furthest = max(furthest, j)
        if furthest == by_right[end - 1][1]:
            stretch = by_left[len(order) : end]
            lead = sum((i in sides[0].moved) - (j in sides[1].moved) for i, j in stretch)
            order += stretch if lead > 0 else by_right[len(order) : end]
    return order


def _gaps(side: Side, order: list[int]) -> dict[int, list[Placed]]:
    """One side's own lines, by the rank of the shared line that they come after."""
    ranks = {index: rank for rank, index in enumerate(order)}
    ranks |= {-1: -1, len(side.lines): len(order)}
    gaps: dict[int, list[Placed]] = {}
    furthest = -1
    for before, after in pairwise(sorted(ranks)):
        if ranks[before] > furthest:
            furthest = ranks[before]
        if after - before == 1:
            continue
        run: list[Placed] = []
        place = -1
        for index in range(before + 1, after):
            stood_at = side.stood_at.get(index)
            if index not in side.dropped:
                run.append((place if stood_at is None else 2 * stood_at, side.lines[index]))
            if stood_at is not None:
                place = 2 * stood_at + 1
        # Where a move parted its neighbours, an insertion still follows all that it followed.
        stays = ranks[after] == ranks[before] + 1 or place >= 0
        gaps.setdefault(ranks[before] if stays else furthest, []).extend(run)
    return gaps


def _fill(left: list[Placed], right: list[Placed], authors: Authors) -> list[bytes]:
    if not left or not right:
        return [line for _, line in left or right]
    ours, theirs = (
        deque((place, [line for _, line in run]) for place, run in groupby(side, itemgetter(0)))
        for side in (left, right)
    )
    lines: list[bytes] = []
    while ours and theirs:
        if ours[0][0] == theirs[0][0]:
            lines += _both_blocks(ours.popleft()[1], theirs.popleft()[1], authors)
        else:
            lines += (ours if ours[0][0] < theirs[0][0] else theirs).popleft()[1]
    return lines + [line for _, block in ours or theirs for line in block]


def _both_blocks(left: list[bytes], right: list[bytes], authors: Authors) -> list[bytes]:
    """Two insertions at one place: both whole and the earlier first, but one block only once."""
    shorter, longer = sorted((left, right), key=len)
    if b"\n" + join_lines(shorter) in b"\n" + join_lines(longer):
        return longer
    same = shared_length(left, right)
    opening = left[:same]
    if not all(map(is_blank, opening)) and all(
        authors.saved_before(side, _first_words(opening), _first_words(block[same:]))
        for side, block in enumerate((left, right))
    ):
        left, right = left[same:], right[same:]  # each had saved that block by itself
    else:
        opening = []
    if authors.earlier_side(_first_words(left), _first_words(right)):
        left, right = right, left
    return opening + left + right


def _first_words(block: list[bytes]) -> bytes:
    return next((line for line in block if not is_blank(line)), block[0])
