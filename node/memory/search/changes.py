"""Collects the paths that changed under a folder, for a process that searches more than once."""

import threading
from collections.abc import Collection
from pathlib import Path

from protocol.paths import is_dot_path
from vault.system.watch import FolderWatch

EVERYTHING = ""  # the path of the folder itself
MOST_PATHS = 2000  # past this, one pass over the folder is quicker


class Changes:
    def __init__(self, folder: Path, skipped: Collection[str] = ()) -> None:
        self._lock = threading.Lock()
        self._paths: set[str] = set()
        self._watch = FolderWatch(folder, self._add, skipped)

    def take(self) -> set[str]:
        """The files and folders to look at again since the last call.

        Without a watch (no folder, or the system's limit), that is everything, every time.
        """
        with self._lock:
            paths, self._paths = self._paths, set()
        try:
            missed_some = self._watch.keep_running()
        except OSError:
            self._watch.stop()
            missed_some = True
        return {EVERYTHING} if missed_some or EVERYTHING in paths else paths

    def close(self) -> None:
        self._watch.stop()

    def _add(self, paths: list[str]) -> None:
        with self._lock:
            self._paths.update(path for path in paths if not is_dot_path(path))
            if len(self._paths) > MOST_PATHS:
                self._paths = {EVERYTHING}
