"""What a node saved twice, before and after it was put back from a backup.

The text that the backup held is in no version. Put in as the parent of both saves, it is a base
like any other, so its lines count once and later changes to them stand.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from vault.merge import diff
from vault.merge.diff import Lines, Pair
from vault.merge.records import Version
from vault.merge.work import Work


class Backups:
    """A history with a backup put before each two saves of one author on the same parents."""

    def __init__(self, saves: Sequence[Version]) -> None:
        last: dict[tuple[str, tuple[int, ...]], int] = {}
        twins = {}
        for index, save in enumerate(saves):
            if save.author:
                earlier = last.get((save.author, save.parents), index)
                last[save.author, save.parents] = index
                if saves[earlier].blob != save.blob:
                    twins[earlier] = index
        self.versions = [] if twins else list(saves)
        self.saves = [] if twins else list(range(len(saves)))  # the save that each stands for
        self.twins: dict[int, list[int]] = {}  # the two children of each backup
        places: list[int] = []
        backups: dict[int, list[int]] = defaultdict(list)
        for index, save in enumerate(saves if twins else ()):
            parents = tuple(places[parent] for parent in save.parents)
            if index in twins:
                for twin in (index, twins[index]):
                    backups[twin].append(len(self.versions))
                self.versions.append(replace(save, parents=parents, blob=f"backup {index}"))
                self.saves.append(index)
            places.append(len(self.versions))
            self.versions.append(replace(save, parents=tuple(backups.get(index, parents))))
            self.saves.append(index)
            for backup in backups.get(index, ()):
                self.twins.setdefault(backup, []).append(places[index])


def backed_up(old: Lines, first: Lines, second: Lines, work: Work) -> list[bytes]:
    """`old` with the lines that both saves put at one place, and without those they replaced."""
    kept = [diff.match(old, new, work).kept for new in (first, second)]
    both = kept[0].keys() & kept[1].keys()
    ours, theirs = _added(first, kept[0], both), _added(second, kept[1], both)
    distinct = diff.unique(first).keys() & diff.unique(second).keys()
    after: dict[int, list[bytes]] = defaultdict(list)
    repeated_in = set()
    for gap in sorted(ours.keys() & theirs.keys()):
        a, b = ([line for _, line in side[gap]] for side in (ours, theirs))
        for i, j in _repeated(a, b, distinct, work):
            after[max(ours[gap][i][0], theirs[gap][j][0])].append(a[i])
            repeated_in.add(gap)
    lines, gap = after[-1], -1
    for i, line in enumerate(old):
        gap = i if i in both else gap
        if i in kept[0] or i in kept[1] or gap not in repeated_in:
            lines.append(line)
        lines += after.get(i, ())
    return lines


def _added(new: Lines, kept: dict[int, int], both: set[int]) -> dict[int, list[tuple[int, bytes]]]:
    """Each new line with the old one above it, by the last old line above it that both kept."""
    olds = {j: i for i, j in kept.items()}
    added = defaultdict(list)
    gap = above = -1
    for j, line in enumerate(new):
        if j in olds:
            above = olds[j]
            gap = above if above in both else gap
        else:
            added[gap].append((above, line))
    return added


def _repeated(a: Lines, b: Lines, distinct: set[bytes], work: Work) -> Iterator[Pair]:
    """The runs of equal lines around a distinct one. Other lines may be equal by chance."""
    pairs = sorted(diff.match(a, b, work).kept.items())
    for _, numbered in groupby(enumerate(pairs), lambda p: (p[1][0] - p[0], p[1][1] - p[0])):
        run = [pair for _, pair in numbered]
        lines = [a[i] for i, _ in run]
        if len(run) in (len(a), len(b)):
            yield from run
        elif marks := [n for n, line in enumerate(lines) if line in distinct]:
            # A heading that opens the run, and comes again at its end, opens two new blocks.
            opening = lines[: marks[0]]
            yield from (
                run[: -len(opening)] if opening and lines[-len(opening) :] == opening else run
            )
