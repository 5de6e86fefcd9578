"""Removes erased bytes from a store and its index, and from the histories that were set aside."""

import logging
import os
import shutil
import sqlite3
from collections.abc import Collection, Set
from contextlib import closing
from pathlib import Path

from vault.forget.search import Search
from vault.store.failures import GitUnableError, StoreError
from vault.store.git import Store
from vault.store.index import EACH, Index, is_corruption, listed
from vault.store.sweep import recipes, sweep

log = logging.getLogger("vault")


def purge(store: Store, names: Set[str]) -> None:
    """Remove these blobs and recipes. It can be cut short and done again."""
    large = store.large
    with large.lock:
        for recipe in recipes(large):
            if recipe in names or os.path.splitext(recipe)[0] in names:
                (large.folder / recipe).unlink()
    sweep(large, store.room())
    store.drop(names)
    store.close()  # its reader holds the old packs open


def purge_earlier(folder: Path, blobs: Set[str], texts: Collection[bytes]) -> None:
    """Purge a history that was set aside. One too damaged to be searched is deleted."""
    try:
        for path in folder.glob("*.db"):
            with closing(Index(path)) as index:
                index.execute(f"DELETE FROM staged WHERE id IN {EACH}", [listed(blobs)])
                query = "DELETE FROM staged WHERE kind = 'blob' AND instr(data, ?)"
                index.execute_many(query, zip(texts))
                index.scrub()
        for path in folder.glob("*.git"):
            with closing(Store(path)) as store:
                store.create()
                if damage := store.damage():
                    raise StoreError(damage)
                purge(store, blobs | Search(store, texts).hits().keys())
    except (StoreError, sqlite3.DatabaseError) as error:
        is_unable = isinstance(error, sqlite3.DatabaseError) and not is_corruption(error)
        if is_unable or isinstance(error, GitUnableError):
            raise
        log.warning("Deleting %s, as it is too damaged to erase from", folder)
        shutil.rmtree(folder)
