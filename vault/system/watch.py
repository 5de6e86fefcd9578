"""Keeps the system's file events coming for one folder."""

import sys
from collections.abc import Callable, Collection
from pathlib import Path

if sys.platform == "linux":
    from vault.system.inotify import EventQueue
    from vault.system.inotify import Inotify as Events
else:
    from vault.system.fsevents import Observed as Events


class FolderWatch:
    """Calls `hint`, on another thread, with the paths that may have changed under `root`.

    Paths are relative, and "" stands for the whole folder. Events can be lost, so the caller
    should also scan now and then. No events come from inside folders with a `skipped` name,
    nor from inside dot-folders other than `dot_folders`.
    """

    def __init__(
        self,
        root: Path,
        hint: Callable[[list[str]], None],
        skipped: Collection[str] = (),
        dot_folders: Collection[str] = (),
    ) -> None:
        self._root, self._hint, self._skipped = root, hint, skipped
        self._dot_folders = dot_folders
        self._events: Events | None = None
        self._watched: tuple[int, int] | None = None  # the folder's device and inode
        self.failure: OSError | None = None  # why the last attempt to watch failed

    def keep_running(self) -> bool:
        """Watch the folder that is at the path now. True if events may have been missed.

        Raises OSError if nothing is at the path.
        """
        status = self._root.stat()
        folder = status.st_dev, status.st_ino
        if self._events and self._events.is_alive() and folder == self._watched:
            return False
        self.stop()
        try:
            self._events = Events(str(self._root.resolve()), self._hint, self._is_wanted)
        except OSError as error:
            self.failure = error
        else:
            self._watched, self.failure = folder, None
        return True

    def _is_wanted(self, folder: str) -> bool:
        is_left_out = (name.startswith(".") or name in self._skipped for name in folder.split("/"))
        return folder in self._dot_folders or not any(is_left_out)

    def stop(self) -> None:
        events, self._events = self._events, None
        if events:
            events.stop()


class PolledWatch:
    """Says what has changed under `root` up to the very moment of asking, which only Linux can."""

    def __init__(self, root: Path, wanted: Callable[[str], bool]) -> None:
        self._root, self._wanted = root, wanted
        self._queue: EventQueue | None = None
        self._watched: tuple[int, int] | None = None

    @property
    def is_running(self) -> bool:
        return self._queue is not None

    def take(self) -> set[str] | None:
        """The paths that changed since the last call, or None if any may have."""
        if sys.platform != "linux":
            return None
        try:
            status = self._root.stat()
            if self._queue and (status.st_dev, status.st_ino) == self._watched:
                changed: set[str] = set()
                while paths := self._queue.take():
                    changed.update(paths)
                if "" not in changed:
                    return changed
            self.close()
            self._queue = EventQueue(str(self._root.resolve()), self._wanted)
            self._watched = status.st_dev, status.st_ino
        except OSError:
            self.close()
        return None

    def close(self) -> None:
        queue, self._queue = self._queue, None
        if queue:
            queue.close()
