"""Which paths under a folder changed, for a process that searches more than once."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

MOST_PATHS = 2000  # past this, one pass over the folder is quicker
_KINDS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
]


class Watch(events.FileSystemEventHandler):
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._lock = threading.Lock()
        self._paths: set[str] = set()
        self._observer: BaseObserver | None = None
        self._inode: int | None = None

    def take(self) -> set[str]:
        """The files and folders to look at again; "" stands for the whole folder."""
        with self._lock:
            paths, self._paths = self._paths, set()
        inode = self._folder.stat().st_ino if self._folder.is_dir() else None
        emitters = self._observer.emitters if self._observer else ()
        if inode != self._inode or not any(emitter.is_alive() for emitter in emitters):
            self._inode = inode
            self._start()
            return {""}
        return {""} if "" in paths else paths

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        with self._lock:
            for path in filter(None, (event.src_path, event.dest_path)):
                relative = os.fsdecode(path)[len(str(self._folder)) + 1 :]
                if "/." not in f"/{relative}":
                    self._paths.add(relative if len(self._paths) < MOST_PATHS else "")

    def close(self) -> None:
        if self._observer:
            self._observer.stop()
        self._observer = None

    def _start(self) -> None:
        self.close()
        # Without a watch (no folder, or the system's limit), every search makes a full pass.
        with suppress(OSError):
            if self._inode is not None:
                observer = Observer()
                observer.schedule(self, str(self._folder), recursive=True, event_filter=_KINDS)
                observer.start()
                self._observer = observer
