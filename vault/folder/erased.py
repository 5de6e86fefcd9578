"""Knows an erased text when a save brings it back, without keeping the text.

Of each it keeps the length, a bit for each of its first bytes, and 32 bits of a hash, all under a
key of this node's own. The bits pick out the few places in a file that are worth hashing.
"""

import hashlib
import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from protocol import limits
from vault.system.durable import write_file

_OPENING_BYTES, _HASH_BYTES = 16, 4


class Fingerprint(msgspec.Struct, frozen=True, order=True, array_like=True):
    length: int
    opening: bytes
    hash: bytes


class _Saved(msgspec.Struct, frozen=True):
    key: bytes
    fingerprints: frozenset[Fingerprint] = frozenset()


class ErasedTexts:
    """Any thread may ask it."""

    def __init__(self, path: Path) -> None:
        self._path, self._saved = path, _Saved(os.urandom(16))
        with suppress(FileNotFoundError, msgspec.DecodeError):
            self._saved = msgspec.json.decode(path.read_bytes(), type=_Saved)
        # Half of all bytes give each bit, and so do half of the digits and of each case's letters.
        order = sorted(range(256), key=lambda byte: (byte // 16, self._hash(bytes([byte]))))
        self._bits = bytes.maketrans(bytes(order), b"01" * 128)

    def __bool__(self) -> bool:
        return bool(self._saved.fingerprints)

    def add(self, texts: Iterable[bytes]) -> None:
        key, known = self._saved.key, self._saved.fingerprints
        new = {
            Fingerprint(len(text), text[:_OPENING_BYTES].translate(self._bits), self._hash(text))
            for text in texts
        }
        if not new <= known:
            write_file(self._path, msgspec.json.encode(saved := _Saved(key, known | new)))
            self._saved = saved

    def found_in(self, chunks: Iterable[bytes]) -> set[Fingerprint]:
        found: set[Fingerprint] = set()
        deque(self.noting(chunks if self else (), found), maxlen=0)
        return found

    def noting(self, chunks: Iterable[bytes], found: set[Fingerprint]) -> Iterator[bytes]:
        """Pass on a file's chunks, and add to `found` the texts that are in them."""
        data = b""
        for chunk in chunks:
            if self:
                found |= self._in(data := data[-limits.ERASED_BYTES :] + chunk)
            yield chunk

    def _in(self, data: bytes) -> set[Fingerprint]:
        bits = data.translate(self._bits)
        return {
            each
            for each in self._saved.fingerprints
            for start in _places(each.opening, bits)
            if self._hash(data[start : start + each.length]) == each.hash
        }

    def _hash(self, data: bytes) -> bytes:
        return hashlib.blake2b(data, digest_size=_HASH_BYTES, key=self._saved.key).digest()


def _places(part: bytes, whole: bytes) -> Iterator[int]:
    start = -1
    while (start := whole.find(part, start + 1)) >= 0:
        yield start
