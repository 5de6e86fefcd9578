"""Removes erased bytes from a store and its index, and from the histories that were set aside."""

import logging
import os
import shutil
import sqlite3
import threading
from collections.abc import Callable, Collection, Set
from contextlib import closing
from pathlib import Path

from vault.forget.search import Search
from vault.store.failures import GitUnableError, StoreError
from vault.store.git import Store
from vault.store.index import EACH, Index, is_corruption, listed
from vault.store.sweep import recipes, sweep

log = logging.getLogger("vault")
_WITH_TEXT = "FROM staged WHERE kind = 'blob' AND instr(data, ?)"
_using_earlier = threading.Lock()  # a command may come while an erasure is carried out


def remove_recipes(store: Store, names: Set[str]) -> None:
    """Make these large blobs absent. `remove_bytes` must follow."""
    large = store.large
    with large.lock:
        for recipe in recipes(large):
            if recipe in names or os.path.splitext(recipe)[0] in names:
                (large.folder / recipe).unlink()


def remove_bytes(store: Store, names: Set[str]) -> bool:
    """It can be cut short and done again. False if a transfer or a save is in the way."""
    is_swept = sweep(store.large, store.room())
    store.drop(names)
    return is_swept


def purge_beside(
    store: Store,
    blobs: Set[str],
    texts: Collection[bytes],
    scrub: Callable[[Collection[bytes]], None],
) -> None:
    """Purge the rest of a store's home."""
    scrub(texts)
    with _using_earlier:
        for folder in store.path.parent.glob("earlier-*"):
            purge_earlier(folder, blobs, texts)


def earlier_with(store: Store, texts: Collection[bytes]) -> list[Path]:
    """The histories that were set aside and hold one of these texts, or cannot be searched."""
    with _using_earlier:
        return [each for each in store.path.parent.glob("earlier-*") if _may_hold(each, texts)]


def _may_hold(folder: Path, texts: Collection[bytes]) -> bool:
    try:
        for path in folder.glob("*.db"):
            with closing(Index(path)) as index:
                if any(index.value(f"SELECT 1 {_WITH_TEXT}", text) for text in texts):
                    return True
        for path in folder.glob("*.git"):
            with closing(Store(path)) as store:
                store.create()
                (search := Search(store, texts)).run()
                if search.hits():
                    return True
    except (StoreError, sqlite3.DatabaseError):
        return True
    return False


def purge_earlier(folder: Path, blobs: Set[str], texts: Collection[bytes]) -> None:
    """Purge a history that was set aside. One too damaged to be searched is deleted."""
    try:
        for path in folder.glob("*.db"):
            with closing(Index(path)) as index:
                index.execute(f"DELETE FROM staged WHERE id IN {EACH}", [listed(blobs)])
                index.execute_many(f"DELETE {_WITH_TEXT}", zip(texts))
                index.scrub()
        for path in folder.glob("*.git"):
            with closing(Store(path)) as store:
                store.create()
                if damage := store.damage():
                    raise StoreError(damage)
                (search := Search(store, texts)).run()
                remove_recipes(store, names := blobs | search.hits().keys())
                remove_bytes(store, names)
    except (StoreError, sqlite3.DatabaseError) as error:
        is_unable = isinstance(error, sqlite3.DatabaseError) and not is_corruption(error)
        if is_unable or isinstance(error, GitUnableError):
            raise
        log.warning("Deleting %s, as it is too damaged to erase from", folder)
        shutil.rmtree(folder)
