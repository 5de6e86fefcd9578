"""File system events, as hints. The vault rescans now and then, so a lost one only delays."""

import errno
import os
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from protocol.paths import is_dot_path
from vault.folder import OWN
from vault.ignore import IGNORE_FILE

# Opening and reading are left out, as our own reads would echo back.
_KINDS: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileClosedEvent),
    *(events.FileMovedEvent, events.FileDeletedEvent, events.FileAttribEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent),
    events.EventsLostEvent,
]


class Watch(events.FileSystemEventHandler):
    def __init__(self, root: Path, hint: Callable[[str], None]) -> None:
        self._root, self._hint = root, hint
        self._prefix = ""
        self._observer: BaseObserver | None = None
        self._watched: tuple[int, int] | None = None
        self.trouble: str | None = None

    def keep_running(self) -> bool:
        """Watch the folder that is at the path now. True if events may have been missed."""
        status = self._root.stat()
        folder, observer = (status.st_dev, status.st_ino), self._observer
        is_alive = observer and all(thread.is_alive() for thread in (observer, *observer.emitters))
        if is_alive and folder == self._watched:
            return False
        self.stop()
        self._prefix = os.path.join(self._root.resolve(), "")  # macOS reports real paths
        self._observer = observer = Observer(timeout=3600)
        try:
            observer.schedule(self, self._prefix[:-1], recursive=True, event_filter=_KINDS)
            observer.start()
        except OSError as error:
            self.stop()
            at_limit = error.errno in (errno.ENOSPC, errno.EMFILE)
            cause = "the system's inotify limit is reached" if at_limit else error.strerror
            self.trouble = (
                f"The vault cannot be watched ({cause}), so saves take some seconds to go."
            )
        else:
            self._watched, self.trouble = folder, None
        return True

    def stop(self) -> None:
        observer, self._observer = self._observer, None
        if observer:
            observer.stop()
            if observer.is_alive():
                observer.join()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._hint("")
            return
        for path in filter(None, (event.src_path, event.dest_path)):
            spelling = os.fsdecode(path)[len(self._prefix) :]
            if not is_dot_path(spelling) or spelling in (IGNORE_FILE, OWN, f"{OWN}/id"):
                self._hint(spelling)
