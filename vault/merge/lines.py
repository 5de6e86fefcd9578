"""The merge of two sides' lines: which are shared, which were removed, and which compete.

A line is judged against every base, not against one merge of them. Such a merge can order lines
otherwise than the sides did, and that is how a pairwise merge comes to drop and double them.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile

from vault.merge import diff
from vault.merge.authors import Authors
from vault.merge.text import is_blank, join_lines
from vault.merge.weave import Side, weave
from vault.merge.work import Work

_MOST_LOOKUPS = 32  # new lines of one hunk whose saves are read before the hunk is paired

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
    head, (ours, theirs, *olds), tail = diff.trim([left, right, *reversed(bases)])
    matches = [_match(old, ours, theirs, work) for old in olds]
    judges = len(olds)
    if _in_doubt(olds, matches) and (settled := merged_bases()) is not None:
        head, (ours, theirs, *olds), tail = diff.trim([left, right, settled, *reversed(bases)])
        matches = [_match(old, ours, theirs, work) for old in olds]
        judges = 1
    work.spend(len(ours) + len(theirs))
    sides = Side(ours), Side(theirs)
    shared = _share(sides, matches)
    if len(bases) == 1:
        _forget_chance_moves(matches[0])
    for pair in matches[:judges]:
        for side, own, other in zip(sides, pair, reversed(pair), strict=True):
            side.dropped.update(own.kept[i] for i in own.kept.keys() - other.kept.keys())
    sides[0].dropped.difference_update(shared)
    sides[1].dropped.difference_update(shared.values())
    _settle_rewrites(sides, shared, olds[0], matches[0], not tail, authors, work)
    return head + join_lines(weave(sides, shared, authors)) + tail


def _match(old: diff.Lines, ours: diff.Lines, theirs: diff.Lines, work: Work) -> Matches:
    return diff.match(old, ours, work), diff.match(old, theirs, work)


def _in_doubt(olds: Sequence[diff.Lines], matches: Sequence[Matches]) -> bool:
    """Whether a side lacks a line that the bases differ on: who removed it is then unclear."""
    missing = {
        old[i]
        for old, pair in zip(olds, matches, strict=True)
        for found in pair
        if len(olds) > 1 and len(found.kept) < len(old)
        for i in range(len(old))
        if i not in found.kept and not is_blank(old[i])
    }
    counts = [Counter(filter(missing.__contains__, old)) for old in olds]
    return any(count != counts[0] for count in counts)


def _share(sides: tuple[Side, Side], matches: Sequence[Matches]) -> dict[int, int]:
    """The right line for each left line that is the same line of some base."""
    shared: dict[int, int] = {}
    taken: set[int] = set()
    for left, right in matches:
        for i, ours in left.kept.items():
            if ours not in shared and (theirs := right.kept.get(i, -1)) >= 0:
                if theirs not in taken:
                    shared[ours] = theirs
                    taken.add(theirs)
        for side, found in zip(sides, (left, right), strict=True):
            side.moved.update(found.kept[i] for i in found.moved)
    return shared


def _forget_chance_moves(pair: Matches) -> None:
    """A lone line amid new text, like `status: open` in a new task, is new even if one went."""
    for own, other in (pair, pair[::-1]):
        old_places = set(own.kept.values())
        for i in sorted(own.moved - other.kept.keys()):
            j = own.kept[i]
            alone = own.kept.get(i - 1) != j - 1 and own.kept.get(i + 1) != j + 1
            if alone and j > 0 and j - 1 not in old_places:
                del own.kept[i]


def _settle_rewrites(
    sides: tuple[Side, Side],
    shared: dict[int, int],
    old: diff.Lines,
    pair: Matches,
    at_end: bool,
    authors: Authors,
    work: Work,
) -> None:
    """Place each rewritten line, and let the last write win a line that both sides changed."""
    gone = set(range(len(old))).difference(pair[0].kept, pair[1].kept)
    known = set(shared), set(shared.values())
    rewrites: tuple[dict[int, list[int]], ...] = {}, {}
    nearby: tuple[dict[int, dict[bytes, int]], ...] = {}, {}
    for number, side in enumerate(sides):
        kept = pair[number].kept
        side.stood_at.update((j, i) for i, j in kept.items() if j in side.dropped)
        for olds, added in diff.hunks(kept, len(old), len(side.lines)):
            news = [j for j in added if j not in known[number] and j not in side.dropped]
            nearby[number].update(dict.fromkeys(olds, {side.lines[j]: j for j in news}))  # noqa: RUF024
            if news:
                contested = not gone.isdisjoint(olds)
                last = at_end and olds.stop == len(old)
                hunk = _Hunk(old, olds, side.lines, news, last, work)
                rewrites[number].update(
                    hunk.checked(lambda line, n=number: authors.rewrote(n, line))  # type: ignore[misc]
                    if contested
                    else hunk.paired(news)
                )
        side.stood_at.update((j, i) for i, value in rewrites[number].items() for j in value)

    for i in sorted(gone):
        values = [found.get(i, []) for found in rewrites]
        firsts = [side.lines[v[0]] if v else None for side, v in zip(sides, values, strict=True)]
        if not any(values):
            continue
        same = next((t for t in firsts if t in nearby[0][i] and t in nearby[1][i]), None)
        if same is not None:
            ours, theirs = (
                value[0] if first == same else near[i][same]
                for value, first, near in zip(values, firsts, nearby, strict=True)
            )
            if ours not in known[0] and theirs not in known[1]:
                shared[ours] = theirs
                known[0].add(ours)
                known[1].add(theirs)
            continue
        writers = [
            authors.remover(number, old[i]) if first is None else authors.writer(number, first)
            for number, first in enumerate(firsts)
        ]
        loser = 1 - authors.contest(*writers)
        sides[loser].dropped.update(values[loser])


class _Hunk:
    """Lines of a base that one side lacks, and that side's new lines in their place."""

    def __init__(
        self,
        old: diff.Lines,
        olds: range,
        lines: diff.Lines,
        news: list[int],
        at_end: bool,
        work: Work,
    ) -> None:
        self._old, self._olds, self._lines, self._news = old, olds, lines, news
        self._at_end, self._work = at_end, work

    def paired(self, news: list[int]) -> dict[int, list[int]]:
        old = self._old[self._olds.start : self._olds.stop]
        found = diff.successors(old, [self._lines[j] for j in news], self._at_end, self._work)
        return {self._olds[i]: news[place.start : place.stop] for i, place in found.items()}

    def checked(self, rewrote: Callable[[bytes], bool | None]) -> dict[int, list[int]]:
        """Like `paired`, but without lines that were only inserted beside a change."""
        lines, news = self._lines, self._news
        even = len(news) == len(self._olds)
        if len(news) <= _MOST_LOOKUPS:
            news = [j for j in news if is_blank(lines[j]) or rewrote(lines[j]) is not False]
        found = {}
        for i, (first, *rest) in self.paired(news).items():
            verdict = rewrote(lines[first])
            if verdict is None:
                verdict = even or diff.are_alike(self._old[i], lines[first])
            if verdict:
                found[i] = [
                    first,
                    *takewhile(lambda j: is_blank(lines[j]) or rewrote(lines[j]), rest),
                ]
        return found
