"""Frees the bytes of large blobs that were dropped, leaving every other extent where it is."""

import os
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from vault.store.large import CHUNK, Large
from vault.system.durable import flush, flush_path

Ranges = list[tuple[int, int]]  # each a start and an end, in order and apart
_PIECE_NAME_CHARS = 16
_WORTH_COPYING = 8  # a piece is written again once this share of it, or more, can go


def recipes(large: Large) -> list[str]:
    return [name for name in os.listdir(large.folder) if len(name) > _PIECE_NAME_CHARS]


def live_ranges(large: Large, names: Iterable[str]) -> dict[str, Ranges]:
    """By piece, the bytes that these recipes name."""
    named = defaultdict(set)
    for layout in filter(None, map(large.layout, names)):
        for extent in layout.extents:
            named[extent.piece].add((extent.start, extent.end))
    return {piece: _joined(ranges) for piece, ranges in named.items()}


def _joined(ranges: Iterable[tuple[int, int]]) -> Ranges:
    joined: Ranges = []
    for start, end in sorted(ranges):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def freeable(large: Large, dropped: Container[str]) -> int:
    """About how many bytes a sweep would free, were these recipes gone."""
    names = recipes(large)
    live = live_ranges(large, (name for name in names if name not in dropped))
    in_pieces = sum(_gain(large.folder / piece, live.get(piece, [])) for piece in _pieces(large))
    return in_pieces + sum(_taken(large.folder / name) for name in names if name in dropped)


def sweep(large: Large, room: int) -> bool:
    """Free what no recipe names, but for pieces that a writer is using. False if there were any.

    To free a part of a piece takes a copy of the rest, so that is done only where it pays and
    fits in `room`. The bytes that stay for that reason are overwritten, as no search finds them.
    """
    with large.sweeping:
        # A writer that starts after this copies only from recipes that the listing below has.
        every = _pieces(large)
        pieces = [piece for piece in every if large.claim(piece)]
        try:
            with large.lock:
                sources = [layout for w in large.writers for layout in w.sources.values()]
            pinned = {extent.piece for layout in sources for extent in layout.extents}
            live = live_ranges(large, recipes(large))
            for piece in sorted(set(pieces) - pinned, key=live.__contains__):  # whole ones first
                room += _shrink(large, large.folder / piece, live.get(piece, []), room)
        finally:
            large.claimed.difference_update(pieces)
        flush_path(large.folder)
        return len(pieces) == len(every) and not pinned


def _pieces(large: Large) -> list[str]:
    return [name for name in os.listdir(large.folder) if len(name) == _PIECE_NAME_CHARS]


def _taken(path: Path) -> int:
    try:
        return path.stat().st_blocks * 512
    except FileNotFoundError:  # a transfer has given it up
        return 0


def _gain(path: Path, live: Ranges) -> int:
    kept = sum(end - start for start, end in live)
    gain = _taken(path) - kept
    return gain if not live or gain > max(kept // _WORTH_COPYING, CHUNK) else 0


def _shrink(large: Large, path: Path, live: Ranges, room: int) -> int:
    """Free what can go of one piece, and return about how much that was."""
    gain = _gain(path, live)
    if not live:
        path.unlink(missing_ok=True)
    elif gain and sum(end - start for start, end in live) < room:
        _copy_with_holes(path, large.scratch / f"{path.name}.new", live)
    else:
        _overwrite_gaps(path, live)
        return 0
    return gain


def _spans(ranges: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """The offset and length of each chunk of these ranges."""
    for start, end in ranges:
        yield from ((offset, min(CHUNK, end - offset)) for offset in range(start, end, CHUNK))


def _copy_with_holes(path: Path, temporary: Path, live: Ranges) -> None:
    try:
        with path.open("rb") as old, temporary.open("wb") as new:
            for offset, length in _spans(live):
                new.seek(offset)
                new.write(os.pread(old.fileno(), length, offset))
            new.flush()
            flush(new.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _overwrite_gaps(path: Path, live: Ranges) -> None:
    starts = [start for start, _ in live] + [path.stat().st_size]
    gaps = zip([0] + [end for _, end in live], starts, strict=True)
    if spans := list(_spans(gaps)):
        with path.open("r+b") as file:
            for offset, length in spans:
                if os.pread(file.fileno(), length, offset) != bytes(length):  # so holes stay
                    file.seek(offset)
                    file.write(bytes(length))
            file.flush()
            flush(file.fileno())
