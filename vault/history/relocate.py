"""Moves the large blobs that a format-1 home kept in git to where large blobs are kept now.

Each is stored against the version before it, so the store shrinks. It runs beside the vault's
thread and may stop at any point: a blob is read from git until its copy is durable.
"""

import threading
from collections.abc import Sequence
from contextlib import closing

from protocol import limits
from vault.store.failures import StoreError
from vault.store.git import Store
from vault.store.large import Writer


def relocate(store: Store, versions: Sequence[tuple[str, str]], stop: threading.Event) -> bool:
    """Move these blobs, each given with its note's origin, oldest first. True if none is left."""
    sizes = {blob: size for blob, size in store.blobs() if size > limits.SMALL_BYTES}
    last: dict[str, str] = {}
    moved, is_done = set(), True
    for blob, origin in versions:
        if stop.is_set():
            return False
        if blob not in sizes:
            continue
        if store.large.has(blob) or _copy(store, blob, sizes[blob], last.get(origin)):
            store.drop_loose([blob])  # at once, as that makes room for the next
            moved.add(blob)
            last[origin] = blob
        else:
            is_done = False
    store.drop(moved)
    return is_done


def _copy(store: Store, blob: str, size: int, like: str | None) -> bool:
    if size > store.room():
        return False
    with closing(Writer(store.large, size)) as writer:
        writer.write_all(store.stream(blob), like)
        if writer.blob != blob:
            raise StoreError(f"object {blob} is damaged")
        store.large.publish([writer])
    return True
