"""Knows an erased text when a save brings it back, without keeping the text.

Of each it keeps the length, a bit for each of its first bytes, and 64 bits of a hash, all under a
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

_OPENING_BYTES, _HASH_BYTES = 16, 8


class Fingerprint(msgspec.Struct, frozen=True, array_like=True):
    length: int
    opening: bytes
    hash: bytes


Found = dict[Fingerprint, int]  # each with a place where its text starts


class _Saved(msgspec.Struct, frozen=True):
    key: bytes
    erasures: list[tuple[Fingerprint, str]] = []  # each with the commit that last erased it


class ErasedTexts:
    """Any thread may ask it."""

    def __init__(self, path: Path) -> None:
        saved = _Saved(os.urandom(16))
        with suppress(FileNotFoundError, msgspec.DecodeError):
            saved = msgspec.json.decode(path.read_bytes(), type=_Saved)
        self._path, self._key, self._erasures = path, saved.key, dict(saved.erasures)
        # Half of all bytes give each bit, and so do half of the digits and of each case's letters.
        order = sorted(range(256), key=lambda byte: (byte // 16, self._hash(bytes([byte]))))
        self._bits = bytes.maketrans(bytes(order), b"01" * 128)

    def __bool__(self) -> bool:
        return bool(self._erasures)

    def add(self, texts: Iterable[bytes], erasure: str) -> None:
        new = {
            Fingerprint(len(text), text[:_OPENING_BYTES].translate(self._bits), self._hash(text))
            for text in texts
        }
        if (erasures := self._erasures | dict.fromkeys(new, erasure)) != self._erasures:
            write_file(self._path, msgspec.json.encode(_Saved(self._key, list(erasures.items()))))
            self._erasures = erasures

    def erasure_of(self, fingerprint: Fingerprint) -> str:
        return self._erasures[fingerprint]

    def found_in(self, chunks: Iterable[bytes]) -> Found:
        found: Found = {}
        deque(self.noting(chunks if self else (), found), maxlen=0)
        return found

    def noting(self, chunks: Iterable[bytes], found: Found) -> Iterator[bytes]:
        """Pass on a file's chunks, and add to `found` the texts that are in them."""
        data, end = b"", 0
        for chunk in chunks:
            if self:
                data, end = data[-limits.ERASED_BYTES :] + chunk, end + len(chunk)
                found |= {each: end - len(data) + start for each, start in self._in(data).items()}
            yield chunk

    def _in(self, data: bytes) -> Found:
        bits = data.translate(self._bits)
        return {
            each: start
            for each in self._erasures
            for start in _places(each.opening, bits)
            if self._hash(data[start : start + each.length]) == each.hash
        }

    def _hash(self, data: bytes) -> bytes:
        return hashlib.blake2b(data, digest_size=_HASH_BYTES, key=self._key).digest()


def _places(part: bytes, whole: bytes) -> Iterator[int]:
    start = -1
    while (start := whole.find(part, start + 1)) >= 0:
        yield start
