"""Hashes and screens a file's bytes, in bounded memory."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator, Set
from contextlib import closing

import msgspec

from protocol import limits
from protocol.commits import SECOND, object_header, object_id
from vault.folder.tree import IN_MEMORY, Stamp
from vault.guards.privacy import Screened, past_common_start, screen
from vault.store.git import Store
from vault.store.large import Writer

_CHUNK = 256 * limits.KIB


class ChangingError(Exception):
    """The file changed while it was being read."""


class Content(msgspec.Struct, frozen=True, gc=False):
    stamp: Stamp
    certain: bool
    blob: str
    data: bytes | None  # None if it is too large to keep
    screened: Screened | None = None  # in place of the data


def is_certain(stamp: Stamp) -> bool:
    """Whether a later write would change this stamp. One within the same tick would not."""
    tick = 2 * SECOND if stamp.changed % (SECOND // 100) == 0 else SECOND // 50
    return not 0 <= time.time_ns() - stamp.changed + SECOND // 100 < tick + SECOND // 100


def read_content(
    descriptor: int,
    stamp: Stamp,
    private_lines: Set[int],
    read_shared: Callable[[int, int], bytes] | None = None,
) -> Content:
    """Read a file. A large one is screened on the way, as its bytes are not kept.

    `read_shared` gives a range of its last committed version. What it starts with of that version
    is never a reason to hold it, so a log is screened only where it grew.
    """
    certain = is_certain(stamp)
    if stamp.size <= IN_MEMORY:
        data = b"".join(_chunks(descriptor, stamp))
        return Content(stamp, certain, object_id("blob", data), data)
    digest = hashlib.sha1(object_header("blob", stamp.size))
    is_text = b"\0" not in os.pread(descriptor, _CHUNK, 0)

    def text() -> Iterator[bytes]:
        for chunk in _chunks(descriptor, stamp):
            digest.update(chunk)
            if is_text:
                yield chunk

    screened = screen(
        past_common_start(text(), read_shared) if read_shared else text(), private_lines
    )
    if read_shared and any(screened):  # to name a line, and to weigh a copy, takes the whole text
        return read_content(descriptor, stamp, private_lines)
    return Content(stamp, certain, digest.hexdigest(), None, screened)


def store_large(store: Store, descriptor: int, content: Content, like: str | None) -> None:
    """Copy a file into the store, if it still has the very bytes that were screened.

    Only what `like`, the version that it came from, does not have takes room.
    """
    with closing(Writer(store.large, content.stamp.size)) as writer:
        writer.write_all(_chunks(descriptor, content.stamp), like)
        if writer.blob != content.blob:
            raise ChangingError
        store.large.publish([writer])


def _chunks(descriptor: int, stamp: Stamp) -> Iterator[bytes]:
    offset = 0
    while offset < stamp.size:
        if not (chunk := os.pread(descriptor, min(_CHUNK, stamp.size - offset), offset)):
            raise ChangingError
        offset += len(chunk)
        yield chunk
    if Stamp.of(os.fstat(descriptor)) != stamp:
        raise ChangingError
