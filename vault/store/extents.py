"""A large blob as a list of extents: ranges of the files that hold its bytes. Pure."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple


class Extent(NamedTuple):
    piece: str  # the name of a file
    start: int
    length: int

    @property
    def end(self) -> int:
        return self.start + self.length


class Run(NamedTuple):
    """A stretch of one blob, and where another has the same bytes, if it has."""

    length: int
    source: int | None


def extend(extents: list[Extent], more: Iterable[Extent]) -> None:
    """Add extents, joining each to the last if it goes on where that ends."""
    for extent in more:
        if extents and (last := extents[-1]).piece == extent.piece and last.end == extent.start:
            extents[-1] = last._replace(length=last.length + extent.length)
        else:
            extents.append(extent)


class Layout:
    def __init__(self, extents: list[Extent], checksum: bytes) -> None:
        self.extents, self.checksum = extents, checksum
        self._offsets = [0, *accumulate(extent.length for extent in extents)]
        self.size = self._offsets[-1]

    def slice(self, offset: int, length: int) -> Iterator[Extent]:
        """The extents of a range of the blob, as far as the blob goes."""
        end, index = min(offset + length, self.size), bisect_right(self._offsets, offset) - 1
        while offset < end:
            extent, skipped = self.extents[index], offset - self._offsets[index]
            taken = min(extent.length - skipped, end - offset)
            yield Extent(extent.piece, extent.start + skipped, taken)
            offset, index = offset + taken, index + 1

    def runs(self, offset: int, other: "Layout") -> Iterator[Run]:
        """This blob from `offset` on, as what it shares with another and what it does not.

        Versions that were stored against each other share extents, so no byte is read.
        """
        theirs = defaultdict(list)
        for extent, at in sorted(zip(other.extents, other._offsets, strict=False)):
            theirs[extent.piece].append((extent.start, extent.end, at))
        for extent in self.slice(offset, self.size):
            ranges, position = theirs[extent.piece], extent.start
            first = bisect_right(ranges, position, key=lambda found: found[0])
            for index in range(max(first - 1, 0), len(ranges)):
                start, end, at = ranges[index]
                if start >= extent.end:
                    break
                if start > position:
                    yield Run(start - position, None)
                    position = start
                if (shared := min(end, extent.end) - position) > 0:
                    yield Run(shared, at + position - start)
                    position += shared
            if position < extent.end:
                yield Run(extent.end - position, None)
