"""Copies large files into the store ahead of their commits, several to a flush."""

import threading
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack, closing, suppress
from typing import NamedTuple

from protocol import limits
from vault.capture.content import ChangingError, Content, read_chunks
from vault.store.large import Large, Writer

_GROUP_BYTES = 4 * limits.MIB  # so that an image or a log never waits for a film


class Unstored(NamedTuple):
    descriptor: int
    content: Content
    like: str | None  # the version that it came from; only what that lacks takes room


def store_large(large: Large, files: Sequence[Unstored]) -> None:
    """Store those of the files that still have the very bytes that were screened."""
    with ExitStack() as stack:
        unchanged = []
        for descriptor, content, like in files:
            writer = Writer(large, content.stamp.size, content.blob, content.checksum)
            stack.enter_context(closing(writer))
            with suppress(ChangingError):
                writer.write_all(read_chunks(descriptor, content.stamp), like)
                if writer.blob == content.blob:
                    unchanged.append(writer)
        large.publish(unchanged)


class Storer:
    """Stores files on other threads. Those that wait for a thread together are stored together."""

    def __init__(self, large: Large, threads: Executor) -> None:
        self._large, self._threads = large, threads
        self._lock = threading.Lock()
        self._waiting: list[Unstored] = []  # the group that no thread has taken yet
        self._work: Future[None] = Future()

    def start(self, file: Unstored) -> Future[None]:
        with self._lock:
            size = sum(each.content.stamp.size for each in (*self._waiting, file))
            if not self._waiting or size > _GROUP_BYTES:
                self._waiting = []
                self._work = self._threads.submit(self._store, self._waiting)
            self._waiting.append(file)
            return self._work

    def _store(self, group: list[Unstored]) -> None:
        with self._lock:
            if group is self._waiting:
                self._waiting = []
        store_large(self._large, group)
