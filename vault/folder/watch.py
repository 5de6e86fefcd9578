"""File system events, as hints. The vault rescans now and then, so a lost one only delays."""

import errno
import sys
from collections.abc import Callable
from pathlib import Path

from protocol.paths import is_dot_path
from vault.folder.ignore import IGNORE_FILE
from vault.folder.tree import OWN

if sys.platform == "linux":
    from vault.system.inotify import Inotify as Events
else:
    from vault.system.fsevents import Observed as Events


class Watch:
    def __init__(self, root: Path, hint: Callable[[list[str]], None]) -> None:
        self._root, self._hint = root, hint
        self._events: Events | None = None
        self._watched: tuple[int, int] | None = None
        self.trouble: str | None = None

    def keep_running(self) -> bool:
        """Watch the folder that is at the path now. True if events may have been missed."""
        status = self._root.stat()
        folder = status.st_dev, status.st_ino
        if self._events and self._events.is_alive() and folder == self._watched:
            return False
        self.stop()
        try:
            self._events = Events(str(self._root.resolve()), self._pass_on)
        except OSError as error:
            at_limit = error.errno in (errno.ENOSPC, errno.EMFILE)
            cause = "the system's inotify limit is reached" if at_limit else error.strerror
            self.trouble = (
                f"The vault cannot be watched ({cause}), so saves take some seconds to go."
            )
        else:
            self._watched, self.trouble = folder, None
        return True

    def stop(self) -> None:
        events, self._events = self._events, None
        if events:
            events.stop()

    def _pass_on(self, spellings: list[str]) -> None:
        if wanted := [s for s in spellings if not is_dot_path(s) or s in (IGNORE_FILE, OWN)]:
            self._hint(wanted)
