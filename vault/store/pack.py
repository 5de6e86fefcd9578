"""Git's pack format, uncompressed: compressing costs more time than the disk saves.

A run of saves makes many versions of one note and one folder, so each is written as a change to
the last where that is short. A node that catches up would else store every one whole.
The index is written here too, as `git index-pack` would read and hash every object again.
"""

import hashlib
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from typing import BinaryIO, NamedTuple

NewObject = tuple[str, bytes]  # kind, data
_KINDS, _DELTA = {"commit": 1, "tree": 2, "blob": 3}, 6
_SMALLEST_DELTA, _LONGEST_CHAIN, _END_BYTES = 2048, 50, 32
_LONGEST_COPY, _LONGEST_INSERT = 2**24 - 1, 127
_VERSION = (2).to_bytes(4)


class _Written(NamedTuple):
    data: bytes
    offset: int
    depth: int


def write_pack(objects: Mapping[str, NewObject], file: BinaryIO) -> tuple[str, bytes]:
    """Write objects, given by id. Returns the pack's checksum, which names it, and its index."""
    opening = b"PACK" + _VERSION + len(objects).to_bytes(4)
    checksum, offset = hashlib.sha1(opening), file.write(opening)
    by_end: dict[tuple[str, bytes], _Written] = {}  # the last with this start, or this ending
    rows = []
    for key, (kind, data) in objects.items():
        ends = [(kind, data[:_END_BYTES]), (kind, data[-_END_BYTES:])]
        ends = ends if len(data) >= _SMALLEST_DELTA else []
        base = max(filter(None, map(by_end.get, ends)), key=lambda old: old.offset, default=None)
        if base and base.depth < _LONGEST_CHAIN and (delta := _delta(base.data, data)):
            entry, depth = _entry(_DELTA, delta, _distance(offset - base.offset)), base.depth + 1
        else:
            entry, depth = _entry(_KINDS[kind], data), 0
        by_end.update(dict.fromkeys(ends, _Written(data, offset, depth)))
        checksum.update(entry)
        rows.append((bytes.fromhex(key), zlib.crc32(entry).to_bytes(4), offset.to_bytes(4)))
        offset += file.write(entry)
    file.write(checksum.digest())
    return checksum.hexdigest(), _index(rows, checksum.digest())


def _index(rows: list[tuple[bytes, bytes, bytes]], pack_checksum: bytes) -> bytes:
    """How many ids start with each byte or a lower one; then the ids, their CRCs and offsets."""
    ids, crcs, offsets = zip(*sorted(rows), strict=True)
    counts = (bisect_right(ids, byte, key=lambda key: key[0]).to_bytes(4) for byte in range(256))
    index = b"".join([b"\xfftOc", _VERSION, *counts, *ids, *crcs, *offsets, pack_checksum])
    return index + hashlib.sha1(index).digest()


def _entry(kind: int, data: bytes, base: bytes = b"") -> bytes:
    header = _number(len(data) >> 4 << 7 | kind << 4 | len(data) & 0x0F)
    stored = zlib.compressobj(level=0, wbits=9, memLevel=3)  # the usual tables take long to set up
    return header + base + stored.compress(data) + stored.flush()


def _number(value: int) -> bytes:
    """Seven bits to a byte, the lowest first. The top bit says that more follow."""
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])


def _distance(value: int) -> bytes:
    """How far back a delta's base is: the highest bits first, and each byte but the last less 1."""
    encoded = [value & 0x7F]
    while value := value >> 7:
        value -= 1
        encoded.append(value & 0x7F | 0x80)
    return bytes(reversed(encoded))


def _delta(old: bytes, new: bytes) -> bytes | None:
    """Copy the start and the end that the two share, unless that is less than half."""
    view, most = memoryview(new), min(len(old), len(new))
    start = bisect_left(range(1, most + 1), True, key=lambda n: not old.startswith(view[:n]))
    end = bisect_left(range(1, most - start + 1), True, key=lambda n: not old.endswith(view[-n:]))
    if 2 * (start + end) < len(new):
        return None
    middle = new[start : len(new) - end]
    inserts = (middle[at : at + _LONGEST_INSERT] for at in range(0, len(middle), _LONGEST_INSERT))
    return b"".join(
        [
            _number(len(old)),
            _number(len(new)),
            *_copies(0, start),
            *(bytes([len(insert)]) + insert for insert in inserts),
            *_copies(len(old) - end, len(old)),
        ]
    )


def _copies(start: int, end: int) -> Iterator[bytes]:
    for at in range(start, end, _LONGEST_COPY):
        length = min(end - at, _LONGEST_COPY)
        yield b"\xff" + at.to_bytes(4, "little") + length.to_bytes(3, "little")
