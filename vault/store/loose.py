"""Large blobs as git's loose objects, written and read without git.

Through git, an attachment is piped four times and hashed five times with its slow, hardened SHA-1,
which took three times as long.
"""

import hashlib
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from protocol import limits
from protocol.commits import object_header
from vault.system.durable import flush, flush_path

LOOSE_BYTES = 256 * limits.KIB  # a blob of this size or more
_CHUNK = 256 * limits.KIB


def location(objects: Path, blob: str) -> Path:
    return objects / blob[:2] / blob[2:]


class LooseWriter:
    def __init__(self, objects: Path, size: int) -> None:
        self._objects, self.left = objects, size
        self._temporary = objects / f"tmp_obj_{os.urandom(6).hex()}"
        self._file = self._temporary.open("xb")
        header = object_header("blob", size)
        self._digest, self._stream = hashlib.sha1(header), zlib.compressobj(0)
        self._file.write(self._stream.compress(header))

    @property
    def blob(self) -> str:
        return self._digest.hexdigest()

    def write(self, data: bytes) -> None:
        self.left -= len(data)
        self._digest.update(data)
        self._file.write(self._stream.compress(data))

    def keep(self) -> None:
        """Durable on return."""
        try:
            self._file.write(self._stream.flush())
            self._file.flush()
            flush(self._file.fileno())
            target = location(self._objects, self.blob)
            target.parent.mkdir(exist_ok=True)
            self._temporary.replace(target)
            for folder in (target.parent, self._objects):
                flush_path(folder)
        finally:
            self.close()

    def close(self) -> None:
        """Unless it was kept, it is gone."""
        self._temporary.unlink(missing_ok=True)
        self._file.raw.close()  # closing the buffer would flush it, which fails on a full disk


def read_loose(descriptor: int) -> Iterator[bytes]:
    """Raises zlib.error if it is damaged."""
    stream, in_header = zlib.decompressobj(), True
    while not stream.eof:
        packed = stream.unconsumed_tail or os.read(descriptor, _CHUNK)
        data = stream.decompress(packed, _CHUNK)
        if not packed and not data:
            raise zlib.error("it is cut short")
        if in_header:
            _, end, data = data.partition(b"\0")
            in_header = not end
        if data:
            yield data
