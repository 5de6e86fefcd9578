"""Remembers the private files that were copied into the vault, so that an edit frees none."""

import time
import zlib

import msgspec

from vault.store.index import Index, encode

_KEPT_SECONDS = 30 * 86400
_SHORTEST_LINE, _LINES_KEPT = 16, 64


class Copies:
    def __init__(self, index: Index) -> None:
        self._index = index
        index.execute("DELETE FROM copies WHERE seen < ?", [time.time() - _KEPT_SECONDS])
        rows = index.execute("SELECT blob, lines FROM copies")
        self._lines = {blob: msgspec.msgpack.decode(data, type=set[int]) for blob, data in rows}

    def __bool__(self) -> bool:
        return bool(self._lines)

    def add(self, blob: str, data: bytes) -> None:
        if lines := set(sorted(_fingerprints(data))[:_LINES_KEPT]):
            row = (blob, time.time(), encode(lines))
            self._index.execute("REPLACE INTO copies VALUES (?, ?, ?)", row)
            self._lines[blob] = lines

    def are_in(self, data: bytes, shared: bytes) -> bool:
        """Whether it adds half of one's lines to what the mesh has."""
        added = _fingerprints(data) - _fingerprints(shared)
        return any(2 * len(lines & added) >= len(lines) for lines in self._lines.values())


def _fingerprints(data: bytes) -> set[int]:
    """Headings and short lines come from templates, which ordinary notes share."""
    lines = map(bytes.strip, data.splitlines())
    return {zlib.crc32(line) for line in lines if len(line) >= _SHORTEST_LINE and line[:1] != b"#"}
