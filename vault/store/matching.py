"""Finds the bytes of a new version that an earlier one has, in one pass and bounded memory.

It is a guess that only decides what is stored twice: every match is compared byte for byte.
"""

from collections.abc import Callable, Iterable, Iterator

from protocol.limits import KIB, MIB

_SMALLEST_BLOCK, _MOST_BLOCKS = 4 * KIB, 8192  # which bound a blob's extents
_BLOCKS_SEARCHED, _FURTHEST_SEARCH, _SEARCH_EVERY = 16, MIB, 256


def matches(
    chunks: Iterable[bytes], size: int, read_old: Callable[[int, int], bytes], old_size: int
) -> Iterator[tuple[bytes, int | None]]:
    """Cut the chunks up, and give each cut with its offset in the old version, or None."""
    block_size = max(_SMALLEST_BLOCK, 1 << (size // _MOST_BLOCKS).bit_length() >> 1)
    offset = shift = misses = 0  # the old version should have `offset` at `offset + shift`
    is_prefix = True

    def search(block: bytes) -> int | None:
        """Look as far from the end, which follows one edit of any size, and then nearby."""
        if (from_end := offset + old_size - size) >= 0 and read_old(from_end, len(block)) == block:
            return from_end
        reach = min(_BLOCKS_SEARCHED * block_size * misses, _FURTHEST_SEARCH)
        start = max(offset + shift - reach, 0)
        found = read_old(start, 2 * reach).find(block)
        return start + found if found >= 0 else None

    for chunk in chunks:
        if read_old(offset + shift, len(chunk)) == chunk:
            yield chunk, offset + shift
            offset, misses = offset + len(chunk), 0
            continue
        for start in range(0, len(chunk), block_size):
            block = chunk[start : start + block_size]
            old = read_old(offset + shift, len(block))
            is_search_due = misses and (misses.bit_count() == 1 or misses % _SEARCH_EVERY == 0)
            if old == block:
                yield block, offset + shift
                misses = 0
            elif is_prefix and old and block.startswith(old):  # an append
                yield old, offset
                yield block[len(old) :], None
            elif is_search_due and (found := search(block)) is not None:
                yield block, found
                shift, misses = found - offset, 0
            else:
                yield block, None
                misses, is_prefix = misses + 1, False
            offset += len(block)
