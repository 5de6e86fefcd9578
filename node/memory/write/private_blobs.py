"""What the workspace's private files hold or lately held, so that the vault can spot a copy."""

import os
import threading
import time
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

import msgspec

from node.config import Config
from node.home import Home
from node.memory.workspace.inventory import CLOCK_TICK_NS, private_files
from node.memory.workspace.layout import ARCHIVE
from node.memory.workspace.reading import read_plain
from node.memory.workspace.refusal import RefusedError
from node.memory.write.fingerprints import Fingerprints, blob_id
from vault.system.durable import write_file

EXPIRY_INTERVAL = 3600


class Seen(msgspec.Struct, array_like=True, frozen=True):
    stamp: tuple[int, int, int] | None  # inode, size and ctime; None if too new to trust
    blob: str | None


class PrivateFiles:
    """Safe to call from several threads."""

    def __init__(self, home: Home, config: Config) -> None:
        self._workspace = config.workspace_in(home)
        self._vault = config.vault_in(home)
        self._fingerprints = Fingerprints(home)
        self._saved = home.memory / "private-files.json"
        self._lock = threading.Lock()
        self._files: dict[str, Seen] = {}
        self._current: frozenset[str | None] = frozenset()
        self._archive_stamps: dict[str, int] | None = None
        self._outside_archive: set[str] = set()
        self._expired_at = 0.0
        with suppress(FileNotFoundError, msgspec.DecodeError):
            self._adopt(msgspec.json.decode(self._saved.read_bytes(), type=dict[str, Seen]))

    def blob_ids(self) -> Container[str]:
        """Git blob ids, as of this call. An archived file edited in place waits for `refresh`."""
        with self._lock:
            stamps = self._archive_stamps
            self._scan(archive=stamps is None or stamps != _folder_stamps(list(stamps)))
            if abs(time.time() - self._expired_at) > EXPIRY_INTERVAL:
                self._expired_at = time.time()
                with suppress(OSError):  # on a full disk, remember for longer
                    self._fingerprints.expire()
            return _Either(self._current, self._fingerprints.recent())

    def refresh(self) -> None:
        with self._lock:
            self._scan(archive=True)

    def _scan(self, *, archive: bool) -> None:
        if archive:
            top = f"{self._workspace}/{ARCHIVE}"
            self._archive_stamps = _folder_stamps([top, *(found[0] for found in os.walk(top))])
        found = {
            name: self._look(name, entry)
            for name, entry in private_files(self._workspace, archive=archive)
        }
        gone = (set(self._files) if archive else self._outside_archive) - found.keys()
        self._outside_archive = {name for name in found if not name.startswith(f"{ARCHIVE}/")}
        changed = {name: seen for name, seen in found.items() if self._files.get(name) != seen}
        if not (gone or changed):
            return
        before = self._current
        self._adopt({n: seen for n, seen in (self._files | changed).items() if n not in gone})
        if before != self._current or archive:
            with suppress(OSError):
                # What a file held counts from the day that it stopped holding it.
                self._fingerprints.add(filter(None, before - self._current))
                self._saved.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_file(self._saved, msgspec.json.encode(_encodable(self._files)))

    def _adopt(self, files: dict[str, Seen]) -> None:
        self._files = files
        self._current = frozenset(seen.blob for seen in files.values())

    def _look(self, name: str, entry: os.DirEntry[str]) -> Seen:
        try:
            status = entry.stat()
            stamp = (status.st_ino, status.st_size, status.st_ctime_ns)
            if (known := self._files.get(name)) and known.stamp == stamp:
                return known
            settled = time.time_ns() - status.st_ctime_ns > CLOCK_TICK_NS
            path = Path(entry.path).resolve()
            data = None if path.is_relative_to(self._vault.resolve()) else read_plain(path)
        except (OSError, RefusedError):
            return Seen(None, None)
        return Seen(stamp if settled else None, blob_id(data) if data else None)


class _Either:
    def __init__(self, *parts: Container[object]) -> None:
        self._parts = parts

    def __contains__(self, blob: object) -> bool:
        return any(blob in part for part in self._parts)


def _encodable(files: dict[str, Seen]) -> dict[str, Seen]:
    """JSON cannot hold a name that is not UTF-8. Such a file is read again at the next start."""
    return {name.encode(errors="backslashreplace").decode(): seen for name, seen in files.items()}


def _folder_stamps(folders: list[str]) -> dict[str, int]:
    stamps = dict.fromkeys(folders, 0)
    for folder in stamps:
        with suppress(OSError):
            stamps[folder] = os.stat(folder).st_ctime_ns
    return stamps
