"""Hashes and screens a file's bytes, in bounded memory."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import closing

import msgspec

from protocol import limits
from protocol.commits import SECOND, object_header
from vault.folder.tree import IN_MEMORY, Stamp
from vault.guards.secrets import credentials
from vault.store.git import Store

_CHUNK, _OVERLAP = 256 * limits.KIB, 4 * limits.KIB


class ChangingError(Exception):
    """The file changed while it was being read."""


class Content(msgspec.Struct, frozen=True, gc=False):
    stamp: Stamp
    certain: bool
    blob: str
    data: bytes | None  # None if it is too large to keep
    credentials: set[bytes]


def is_certain(stamp: Stamp) -> bool:
    """Whether a later write would change this stamp. One within the same tick would not."""
    tick = 2 * SECOND if stamp.changed % (SECOND // 100) == 0 else SECOND // 50
    return not 0 <= time.time_ns() - stamp.changed + SECOND // 100 < tick + SECOND // 100


def read_content(descriptor: int, stamp: Stamp) -> Content:
    certain = is_certain(stamp)
    digest = hashlib.sha1(object_header("blob", stamp.size))
    kept, found, tail, is_text = [], set(), b"", None
    for chunk in _chunks(descriptor, stamp):
        digest.update(chunk)
        if stamp.size <= IN_MEMORY:
            kept.append(chunk)
        if is_text is None:
            is_text = stamp.size <= IN_MEMORY or b"\0" not in chunk
        if is_text:
            found |= credentials(tail + chunk)
            tail = chunk[-_OVERLAP:]
    data = b"".join(kept) if stamp.size <= IN_MEMORY else None
    return Content(stamp, certain, digest.hexdigest(), data, found)


def store_large(store: Store, descriptor: int, content: Content) -> None:
    """Copy a file into the store, if it still has the very bytes that were screened."""
    with closing(store.new_blob(content.stamp.size)) as blob:
        for chunk in _chunks(descriptor, content.stamp):
            blob.write(chunk)
        if blob.blob != content.blob:
            raise ChangingError
        blob.keep()


def _chunks(descriptor: int, stamp: Stamp) -> Iterator[bytes]:
    offset = 0
    while offset < stamp.size:
        if not (chunk := os.pread(descriptor, min(_CHUNK, stamp.size - offset), offset)):
            raise ChangingError
        offset += len(chunk)
        yield chunk
    if Stamp.of(os.fstat(descriptor)) != stamp:
        raise ChangingError
