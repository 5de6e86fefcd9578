"""Hashes and screens a file's bytes, in bounded memory."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator, Set

import msgspec

from protocol import limits
from protocol.commits import SECOND, object_header, object_id
from vault.folder.erased import ErasedTexts, Fingerprint, Found
from vault.folder.tree import IN_MEMORY, Stamp
from vault.guards.archives import packed_lines
from vault.guards.privacy import Screened, past_common_start, screen
from vault.store.checksum import Checksum

_CHUNK = 256 * limits.KIB


class ChangingError(Exception):
    """The file changed while it was being read."""


class Content(msgspec.Struct, frozen=True, gc=False):
    stamp: Stamp
    certain: bool
    blob: str
    data: bytes | None  # None if it is too large to keep
    screened: Screened | None = None  # if that was done as it was read
    checksum: bytes = b""  # of a file that `store_large` must store before it is committed
    erased: Set[Fingerprint] = frozenset()  # the erased texts in one whose data is not kept


def is_certain(stamp: Stamp) -> bool:
    """Whether a later write would change this stamp. One within the same tick would not."""
    tick = 2 * SECOND if stamp.changed % (SECOND // 100) == 0 else SECOND // 50
    return not 0 <= time.time_ns() - stamp.changed + SECOND // 100 < tick + SECOND // 100


def is_stored_apart(descriptor: int, size: int) -> bool:
    """Whether a file is read and stored ahead of its commit, which can be on another thread.

    A note that merges by line is not, as its commit has to compare all of it anyway.
    """
    return size > IN_MEMORY or (size > limits.SMALL_BYTES and _is_binary(descriptor))


def read_content(
    descriptor: int,
    stamp: Stamp,
    private_lines: Set[int],
    read_shared: Callable[[int, int], bytes] | None = None,
    erased: ErasedTexts | None = None,
) -> Content:
    """Read a file. A large one is screened on the way, as its bytes may not be kept.

    `read_shared` gives a range of its last committed version. What it starts with of that version
    is never a reason to hold it, so a log is screened only where it grew.
    """
    certain = is_certain(stamp)
    data = b"".join(read_chunks(descriptor, stamp)) if stamp.size <= IN_MEMORY else None
    if data is not None and stamp.size <= limits.SMALL_BYTES:
        return Content(stamp, certain, object_id("blob", data), data)
    digest, checksum = hashlib.sha1(object_header("blob", stamp.size)), Checksum()
    is_screened = data is not None or not _is_binary(descriptor)

    def text() -> Iterator[bytes]:
        for chunk in [data] if data else read_chunks(descriptor, stamp):
            digest.update(chunk)
            checksum.update(chunk)
            if is_screened:
                yield chunk

    new, found = (
        past_common_start(text(), read_shared) if read_shared else text(),
        Found(),
    )
    screened = screen(erased.noting(new, found) if erased and not data else new, private_lines)
    if read_shared and any(screened):  # to name a line, and to weigh a copy, takes the whole text
        return read_content(descriptor, stamp, private_lines, None, erased)
    with open(descriptor, "rb", closefd=False) as file:
        file.seek(0)
        screened.private_lines.update(packed_lines(file, stamp.size, private_lines))
    blob = digest.hexdigest()
    known = checksum.of(blob) if is_stored_apart(descriptor, stamp.size) else b""
    return Content(stamp, certain, blob, data, screened, known, found.keys())


def _is_binary(descriptor: int) -> bool:
    return b"\0" in os.pread(descriptor, _CHUNK, 0)


def read_chunks(descriptor: int, stamp: Stamp) -> Iterator[bytes]:
    """A file's bytes. ChangingError if it does not keep this stamp."""
    offset = 0
    while offset < stamp.size:
        if not (chunk := os.pread(descriptor, min(_CHUNK, stamp.size - offset), offset)):
            raise ChangingError
        offset += len(chunk)
        yield chunk
    if Stamp.of(os.fstat(descriptor)) != stamp:
        raise ChangingError
