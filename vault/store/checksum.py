"""A quick check that bytes are still those whose id was worked out.

An id takes SHA-1, which is most of what it costs to read a large file. So each node works it out
once for a version, and later readings are compared with an XXH3 checksum made from the same bytes.
That finds accidents. It is never taken from a peer, nor used on what a peer sends.
"""

from xxhash import xxh3_128


class Checksum:
    def __init__(self) -> None:
        self._digest = xxh3_128()

    def update(self, data: bytes) -> None:
        self._digest.update(data)

    def of(self, blob: str) -> bytes:
        """The checksum of the bytes so far, as this blob. Under another id it is another."""
        return xxh3_128(self._digest.digest() + blob.encode()).digest()
