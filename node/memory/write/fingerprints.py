"""Git blob ids of what private files lately held, as lines of `ID TIME` in the node's home."""

import re
import time
from collections.abc import Iterable
from hashlib import sha1

from node.home import Home
from node.memory.workspace.locks import locked
from vault.system.durable import write_file

KEPT_SECONDS = 30 * 86400


def blob_id(data: bytes) -> str:
    return sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


class Fingerprints:
    def __init__(self, home: Home) -> None:
        self._path = home.memory / "fingerprints"
        self._lock = home.memory / "fingerprints.lock"
        self._seen: dict[str, int] = {}
        self._read_to = (0, 0)  # inode and offset

    def add(self, ids: Iterable[str]) -> None:
        if added := dict.fromkeys(ids, int(time.time())):
            self._seen |= added  # first, so that this process knows them even if the disk is full
            with locked(self._lock), self._path.open("ab") as file:
                file.write(_lines(added))

    def recent(self) -> dict[str, int]:
        """When each id was last seen. Reads only what other processes added since last time."""
        try:
            status = self._path.stat()
        except FileNotFoundError:
            return self._seen
        if (status.st_ino, status.st_size) != self._read_to:
            with locked(self._lock):
                self._catch_up()
        return self._seen

    def expire(self) -> None:
        with locked(self._lock):
            self._catch_up()
            horizon = time.time() - KEPT_SECONDS
            kept = {blob: seen for blob, seen in self._seen.items() if seen >= horizon}
            if len(kept) < len(self._seen):
                write_file(self._path, _lines(kept))
                self._seen = kept

    def _catch_up(self) -> None:
        with self._path.open("a+b") as file:
            inode, offset = self._read_to
            status = self._path.stat()
            file.seek(offset if status.st_ino == inode and offset <= status.st_size else 0)
            for blob, seen in re.findall(rb"([0-9a-f]{40}) (\d+)\n", file.read()):
                self._seen[blob.decode()] = int(seen)
            self._read_to = (status.st_ino, file.tell())


def _lines(seen: dict[str, int]) -> bytes:
    return "".join(f"{blob} {moment}\n" for blob, moment in seen.items()).encode()
