"""Live events, for whoever is watching."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

_KEPT = 100


class Event(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: str  # edit, note, peer, report or roster
    text: str
    time: float
    node: str | None = None
    path: str | None = None


class Feed:
    def __init__(self) -> None:
        self.recent: deque[Event] = deque(maxlen=_KEPT)
        self.news: deque[Event] = deque(maxlen=_KEPT)  # all but edits, which history keeps
        self._watchers: list[asyncio.Queue[Event]] = []

    def add(self, kind: str, text: str, node: str | None = None) -> None:
        """Tell of something that has just happened, and is no edit."""
        self.news.append(event := Event(kind, text, time.time(), node))
        self.send(event)

    def send(self, event: Event) -> None:
        self.recent.append(event)
        for watcher in self._watchers:
            if watcher.full():
                watcher.get_nowait()
            watcher.put_nowait(event)

    @contextmanager
    def watch(self) -> Iterator[asyncio.Queue[Event]]:
        self._watchers.append(watcher := asyncio.Queue[Event](_KEPT))
        try:
            yield watcher
        finally:
            self._watchers.remove(watcher)
