"""Follows the workspace's private files, so that the vault can spot a copy made a moment ago."""

import os
import stat
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from node.config import Config
from node.home import Home
from node.memory.workspace.inventory import CLOCK_TICK_NS, FOLDERS, is_private, private_files
from node.memory.workspace.reading import read_plain
from node.memory.workspace.refusal import RefusedError
from node.memory.write.fingerprints import Fingerprints
from vault.guards.copies import PrivateTexts
from vault.system.durable import write_file
from vault.system.watch import PolledWatch

EXPIRY_INTERVAL = 3600
_WATCHED = (*FOLDERS, ".tmp")


class Seen(msgspec.Struct, array_like=True, frozen=True):
    stamp: tuple[int, int, int] | None  # inode, size and ctime; None if too new to trust
    blob: str | None


class PrivateFiles:
    """Several threads may call it. Unless it is `watched`, each call looks at every file."""

    def __init__(self, home: Home, config: Config, *, watched: bool = False) -> None:
        self._workspace = config.workspace_in(home)
        self._vault = config.vault_in(home)
        self._fingerprints = Fingerprints(home)
        self._saved = home.memory / "private-files.json"
        self._lock = threading.Lock()
        self._watch = PolledWatch(self._workspace, _is_watched) if watched else None
        self._files: dict[str, Seen] = {}
        self._is_saved = True
        self._linked: set[str] = set()  # these can change with no event in the workspace
        self._has_linked_folder = False
        self._expired_at = 0.0
        with suppress(FileNotFoundError, msgspec.DecodeError):
            self._files = msgspec.json.decode(self._saved.read_bytes(), type=dict[str, Seen])

    def texts(self) -> PrivateTexts:
        """What they hold as of this call. It is on a save's path, so it looks only at changes."""
        with self._lock:
            self._fingerprints.catch_up()
            changed = self._watch.take() if self._watch else None
            if changed is None or self._has_linked_folder or any(map(self._is_folder, changed)):
                self._look_at_all()
            else:
                self._look_at({*filter(is_private, changed), *self._linked})
            return self._fingerprints

    def follow(self) -> None:
        """Take in changes, where that costs nothing, so that a short-lived version is known too."""
        if self._watch and self._watch.is_running:
            self.texts()

    def refresh(self) -> None:
        """Look at every file, forget old versions, and save what is known."""
        with self._lock, suppress(OSError):  # on a full disk, remember for longer
            self._fingerprints.catch_up()
            if self._watch:
                self._watch.take()  # which starts it
            self._look_at_all()
            if abs(time.time() - self._expired_at) > EXPIRY_INTERVAL:
                self._expired_at = time.time()
                self._fingerprints.expire({seen.blob for seen in self._files.values()})
            if not self._is_saved:
                write_file(self._saved, msgspec.json.encode(_encodable(self._files)))
                self._is_saved = True

    def _is_known(self, blob: str | None) -> bool:
        """Whether a file need not be read for its lines, which format 1 did not keep."""
        return not blob or self._fingerprints.has_lines(blob)

    def _is_folder(self, name: str) -> bool:
        return _is_watched(name) and (name in _WATCHED or (self._workspace / name).is_dir())

    def _look_at_all(self) -> None:
        self._has_linked_folder = any((self._workspace / name).is_symlink() for name in _WATCHED)
        self._look_at({*self._files, *(name for name, _ in private_files(self._workspace))})

    def _look_at(self, names: set[str]) -> None:
        replaced = []
        for name in names:
            before, seen = self._files.pop(name, None), None
            with suppress(OSError, RefusedError):
                self._files[name] = seen = self._read(name, before)
            self._is_saved &= seen == before
            if before and before.blob and not (seen and seen.blob == before.blob):
                replaced.append(before.blob)
        self._fingerprints.held_until_now(replaced)

    def _read(self, name: str, before: Seen | None) -> Seen:
        path = f"{self._workspace}/{name}"
        self._linked.discard(name)
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode) or status.st_nlink > 1:
            self._linked.add(name)
            status = os.stat(path)
        stamp = (status.st_ino, status.st_size, status.st_ctime_ns)
        if before and before.stamp == stamp and self._is_known(before.blob):
            return before
        is_certain = time.time_ns() - status.st_ctime_ns > CLOCK_TICK_NS
        target = Path(path).resolve()
        data = None if target.is_relative_to(self._vault.resolve()) else read_plain(target)
        return Seen(stamp if is_certain else None, self._fingerprints.add(data) if data else None)


def _is_watched(folder: str) -> bool:
    return folder.partition("/")[0] in FOLDERS or folder in _WATCHED


def _encodable(files: dict[str, Seen]) -> dict[str, Seen]:
    """The files under names that JSON can hold. One that is not UTF-8 is read again at start."""
    return {name.encode(errors="backslashreplace").decode(): seen for name, seen in files.items()}
