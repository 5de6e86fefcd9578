"""Brings stock git's view up to date: staged objects into the store, then `main`."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from protocol import limits
from protocol.commits import object_id, write_snapshot
from protocol.sshsig import allowed_signer
from vault.history.commits import History
from vault.history.relocate import relocate
from vault.store.staging import Staged
from vault.store.trees import EMPTY_TREE, Trees

_QUIET_SECONDS, _LONGEST_SECONDS = 1.0, 10.0
_STAGED_BYTES = 8 * limits.MIB


class Export:
    def __init__(self, history: History) -> None:
        self._history, self._index, self._objects = history, history.index, history.objects
        self._tree: str = self._index.fact("tree") or EMPTY_TREE
        self._trees = Trees(self._objects.read, cached_bytes=0)  # history's cache serves saves
        self._revision: int = self._index.fact("revision") or 0
        self._stored_seq: int = self._index.fact("stored") or 0
        self._seen = (-1, 0)  # the last commit, and how many blobs were staged
        self._signers: list[str] = []
        self._first = self._last = 0.0  # when the oldest and newest unstored commits came
        self._threads = ThreadPoolExecutor(3, "store")
        self._running: tuple[Future[Any], Staged, dict[str, object]] | None = None
        self._repacking: Future[None] | None = None
        self._relocating: Future[bool] | None = None
        self._closing = threading.Event()

    def open(self) -> None:
        """Start to move large blobs out of git, if the home may still keep some there."""
        if self._index.fact("large_apart"):
            return
        if versions := self._history.versions.large():
            store = self._objects.store
            self._relocating = self._threads.submit(relocate, store, versions, self._closing)
        else:
            self._index.set_fact("large_apart", True)

    def close(self) -> None:
        self._closing.set()
        self._objects.store.interrupt()
        self._threads.shutdown()

    def is_relocating(self) -> bool:
        return self._relocating is not None

    def tree(self) -> str:
        """The id of the tree that holds the whole vault. Call it outside a transaction."""
        if (revision := self._history.notes.revision()) != self._revision:
            changes = self._history.notes.changed_since(self._revision)
            trees: dict[str, bytes] = {}
            self._tree = self._trees.apply(self._tree, changes, trees)
            self._objects.add("tree", trees)
            self._revision = revision
        return self._tree

    def due(self, now: float) -> float | None:
        if self._running or self._repacking or self._relocating:
            return now + (0.02 if self._running else 0.5)
        return self._deadline() if self._first else None

    def step(self, now: float) -> None:
        """Start or finish an export. Git runs on another thread, so that no save waits for it."""
        if (seen := (self._history.graph.last_seq(), self._objects.blobs_staged)) != self._seen:
            self._seen, self._first, self._last = seen, self._first or now, now
        if self._running and self._running[0].done():
            self._finish()
        if self._repacking and self._repacking.done():
            repacking, self._repacking = self._repacking, None
            repacking.result()
            self._objects.store.close()  # it holds the old packs open
        if self._relocating and self._relocating.done():
            relocating, self._relocating = self._relocating, None
            self._objects.store.close()
            self._index.set_fact("large_apart", relocating.result())
        waited = now >= self._deadline()
        if self._first and not self._running and (waited or self._is_large()):
            self._start()

    def finish_now(self) -> None:
        """Return once the store holds everything."""
        if self._running:
            self._finish()
        if self._objects.staged or self._stored_seq != self._history.graph.last_seq():
            self._start()
            self._finish()

    def run_alone(self, work: Callable[[], bool]) -> Future[bool]:
        """Start work on the store, on another thread. Nothing is exported until it is done."""
        self.finish_now()
        self._running = (running := self._threads.submit(work)), {}, {}
        return running

    def _deadline(self) -> float:
        return min(self._last + _QUIET_SECONDS, self._first + _LONGEST_SECONDS)

    def _is_large(self) -> bool:
        return self._objects.staged_bytes > _STAGED_BYTES

    def _start(self) -> None:
        tree, tips = self.tree(), self._history.graph.tips()
        self._index.flush()  # so that the store is never ahead of the index
        batch = dict(self._objects.staged)
        main = tips[0].id if tips else None
        if tips[1:] or (tips and tips[0].tree != tree):
            raw = write_snapshot(tree, [tip.id for tip in tips], max(tip.time for tip in tips))
            batch[main := object_id("commit", raw)] = ("commit", raw)
        authors = self._history.graph.keys()
        signers = [allowed_signer(f"{node}@loremesh", key) for node, key in authors]
        facts = {"tree": tree, "revision": self._revision, "stored": self._history.graph.last_seq()}
        self._running = self._threads.submit(self._store, batch, main, signers), batch, facts
        self._first = 0.0

    def _store(self, batch: Staged, main: str | None, signers: list[str]) -> None:
        self._objects.store.add(batch)
        if signers != self._signers:
            self._objects.store.allow_signers(signers)
            self._signers = signers
        if main:
            self._objects.store.set_main(main)

    def _finish(self) -> None:
        assert self._running
        (stored, batch, facts), self._running = self._running, None
        if error := stored.exception():
            self._first = self._last  # so that it is tried again
            raise error
        with self._index.transaction():
            self._objects.unstage(batch)
            for name, value in facts.items():
                self._index.set_fact(name, value)
        self._stored_seq = self._index.fact("stored")
        self._index.tidy()
        if not self._repacking and self._objects.store.needs_repack():
            self._repacking = self._threads.submit(self._objects.store.repack)
