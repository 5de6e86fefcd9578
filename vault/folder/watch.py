"""Tells the vault which of its paths may have changed. A lost event only delays a save.

The hints go through `vault.worker` to `Vault.step`, which has `folder.scan` look at them.
"""

import errno
from collections.abc import Callable
from pathlib import Path

from protocol.obsidian import SETTINGS_FOLDERS
from protocol.paths import is_hidden
from vault.folder.ignore import IGNORE_FILE
from vault.folder.tree import OWN
from vault.system.watch import FolderWatch


class Watch(FolderWatch):
    """Hints at the paths that sync, and at the two dot-paths that steer syncing."""

    def __init__(self, root: Path, hint: Callable[[list[str]], None]) -> None:
        def pass_on(spellings: list[str]) -> None:
            if wanted := [s for s in spellings if not is_hidden(s) or s in (IGNORE_FILE, OWN)]:
                hint(wanted)

        super().__init__(root, pass_on, dot_folders=SETTINGS_FOLDERS)

    @property
    def trouble(self) -> str | None:
        """What to tell the user, if the vault cannot be watched."""
        failure = self.failure  # read once, as the worker's thread may clear it
        if failure is None:
            return None
        at_limit = failure.errno in (errno.ENOSPC, errno.EMFILE)
        cause = "the system's inotify limit is reached" if at_limit else failure.strerror
        return f"The vault cannot be watched ({cause}), so saves take some seconds to go."
