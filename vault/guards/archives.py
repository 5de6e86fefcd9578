"""Finds private lines in an archive, such as a backup of the workspace saved in the vault."""

import re
from collections.abc import Iterator, Set
from contextlib import suppress
from importlib import import_module
from typing import IO, BinaryIO

from protocol.limits import KIB, UNPACKED_BYTES, UNPACKED_RATIO
from vault.guards.privacy import screen

# Each group but the last is named for the module that reads it, which is imported only then.
_SIGNATURE = re.compile(
    rb"(?P<zipfile>PK\x03\x04)|(?P<gzip>\x1f\x8b)|(?P<bz2>BZh\d)|(?P<lzma>\xfd7zXZ)"
    rb"|(?P<tar>.{257}ustar)",
    re.DOTALL,
)
_START, _CHUNK = 262, 256 * KIB


def packed_lines(file: BinaryIO, size: int, private_lines: Set[int]) -> set[int]:
    """The private lines in a zip's Markdown, a tar or a compressed file. Any other has none."""
    if not private_lines or not (signature := _SIGNATURE.match(file.read(_START))):
        return set()
    file.seek(0)
    most = min(size * UNPACKED_RATIO, UNPACKED_BYTES)
    return screen(_unpacked(file, signature.lastgroup, most), private_lines).private_lines


def _unpacked(file: BinaryIO, kind: str | None, left: int) -> Iterator[bytes]:
    # What is damaged or encrypted is no readable copy, and each library has its own errors for it.
    with suppress(Exception):
        for stream in _streams(file, kind):
            while left > 0 and (chunk := stream.read(_CHUNK)):
                left -= len(chunk)
                yield chunk


def _streams(file: BinaryIO, kind: str | None) -> Iterator[IO[bytes]]:
    if kind == "tar":
        yield file
    elif kind == "zipfile":
        from zipfile import ZipFile

        archive = ZipFile(file)
        yield from (archive.open(name) for name in archive.namelist() if name.endswith(".md"))
    else:
        yield import_module(str(kind)).open(file)
