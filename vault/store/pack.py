"""Git's pack format, uncompressed: compressing costs more time than the disk saves."""

import hashlib
import zlib
from collections.abc import Iterator, Sequence

NewObject = tuple[str, bytes]  # kind, data
_KINDS = {"commit": 1, "tree": 2, "blob": 3}


def write_pack(objects: Sequence[NewObject]) -> Iterator[bytes]:
    opening = b"PACK" + (2).to_bytes(4) + len(objects).to_bytes(4)
    checksum = hashlib.sha1(opening)
    yield opening
    for kind, data in objects:
        header, size = bytearray([_KINDS[kind] << 4 | len(data) & 0x0F]), len(data) >> 4
        while size:
            header[-1] |= 0x80
            header.append(size & 0x7F)
            size >>= 7
        checksum.update(entry := bytes(header) + zlib.compress(data, 0))
        yield entry
    yield checksum.digest()
