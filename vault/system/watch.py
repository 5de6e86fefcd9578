"""Keeps the system's file events coming for one folder."""

import sys
from collections.abc import Callable
from pathlib import Path

if sys.platform == "linux":
    from vault.system.inotify import Inotify as Events
else:
    from vault.system.fsevents import Observed as Events


class FolderWatch:
    """Calls `hint`, on another thread, with the paths that may have changed under `root`.

    Paths are relative, and "" stands for the whole folder. Events can be lost, so the caller
    should also scan now and then.
    """

    def __init__(self, root: Path, hint: Callable[[list[str]], None]) -> None:
        self._root, self._hint = root, hint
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
            self._events = Events(str(self._root.resolve()), self._hint)
        except OSError as error:
            self.failure = error
        else:
            self._watched, self.failure = folder, None
        return True

    def stop(self) -> None:
        events, self._events = self._events, None
        if events:
            events.stop()
