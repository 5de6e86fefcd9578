"""Questions about a note's ancestry. None of them reads a version's bytes."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import msgspec

from vault.merge.records import Version
from vault.merge.work import Work

_LEFT, _RIGHT, _BOTH, _BELOW_BASE = 1, 2, 3, 4


class Fork(msgspec.Struct, frozen=True):
    """Where two sets of heads part."""

    heads: tuple[Sequence[int], Sequence[int]]
    bases: tuple[int, ...]  # the newest common ancestors, in order
    own: tuple[set[int], set[int]]  # the versions that only one side has


class History:
    def __init__(self, versions: Sequence[Version]) -> None:
        self.versions = versions
        # Saving bytes that another version already has counts as having seen that version.
        self._parents = [version.parents for version in versions]
        last_with: dict[str, int] = {}
        for index, version in enumerate(versions):
            if version.blob in last_with:
                self._parents[index] += (last_with[version.blob],)
            last_with[version.blob] = index
        self.heads = _heads(self._parents)

    def fork(self, left: Sequence[int], right: Sequence[int], work: Work | None = None) -> Fork:
        """Walk down from both sides, no further than their bases."""
        marks = dict.fromkeys(left, _LEFT)
        for head in right:
            marks[head] = marks.get(head, 0) | _RIGHT
        unsettled = set(marks)
        bases: list[int] = []
        own: tuple[set[int], set[int]] = (set(), set())
        index = max(marks)
        while unsettled:
            if mark := marks.pop(index, 0):
                unsettled.discard(index)
                if mark == _BOTH:
                    bases.append(index)
                    mark |= _BELOW_BASE
                elif mark < _BOTH:
                    own[mark - 1].add(index)
                for parent in self._parents[index]:
                    marks[parent] = merged = marks.get(parent, 0) | mark
                    if merged & _BELOW_BASE:
                        unsettled.discard(parent)
                    else:
                        unsettled.add(parent)
            index -= 1
        if work:
            work.spend(20 + len(own[0]) + len(own[1]))
        return Fork((left, right), tuple(reversed(bases)), own)

    def past(self, heads: Sequence[int], versions: Sequence[int], work: Work) -> list[int]:
        """Those of `heads` that have seen all of these versions."""
        if list(heads) == self.heads:
            return self.heads_past(versions)
        later = [head for head in heads if head >= max(versions)]
        return [head for head in later if not self.fork((head,), versions, work).own[1]]

    def heads_past(self, versions: Iterable[int]) -> list[int]:
        shared = -1
        for version in versions:
            shared &= self._seen_by[version]
        return [head for bit, head in enumerate(self.heads) if shared >> bit & 1]

    def newest(self, versions: Sequence[int], work: Work) -> tuple[int, ...]:
        """Those of the versions that no other has seen, in order."""
        newest: list[int] = []
        for version in sorted(versions, reverse=True):
            if not newest or self.fork(newest, (version,), work).own[1]:
                newest.append(version)
        return tuple(reversed(newest))

    @cached_property
    def _seen_by(self) -> list[int]:
        return seen_by(self._parents, self.heads)

    def earliest(
        self, start: int, among: set[int], holds: Callable[[int], bool], work: Work
    ) -> int:
        """The version that brought in what `start` holds, found by bisection to read few."""
        while True:
            path = [start]
            while parents := among.intersection(self.versions[path[-1]].parents):
                path.append(max(parents))
            work.spend(len(path))
            low, high = 0, len(path)
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if holds(path[middle]) else (low, middle)
            others = sorted(among.intersection(self.versions[path[low]].parents))[:-1]
            source = next(filter(holds, others), None)
            if source is None:
                return path[low]
            start = source

    def origin(self, start: int, holds: Callable[[int], bool], work: Work) -> int:
        """As `earliest`, among all versions. Most answers are recent, so the search widens."""
        reach = 16
        while True:
            recent = set(range(max(0, start - reach), start))
            found = self.earliest(start, recent, holds, work)
            further = next(filter(holds, sorted({*self.versions[found].parents} - recent)), None)
            if further is None:
                return found
            start, reach = further, 8 * reach


def _heads(parents: Sequence[tuple[int, ...]]) -> list[int]:
    return sorted(set(range(len(parents))).difference(*parents))


def seen_by(parents: Sequence[tuple[int, ...]], heads: Sequence[int]) -> list[int]:
    """For each version, a bit for every head that is it or descends from it."""
    masks = [0] * len(parents)
    for bit, head in enumerate(heads):
        masks[head] |= 1 << bit
    for index in reversed(range(len(parents))):
        for parent in parents[index]:
            masks[parent] |= masks[index]
    return masks
