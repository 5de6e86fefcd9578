"""The one memory of what private files hold or lately held, in a file that processes append to.

Each line is `BLOB TIME`, then the fingerprints of that version's distinctive lines in hex, or the
word `copied`. Under a blob of zeros come lines that were shared on purpose. The file is no part of
the vault's history, so it outlasts a join or a lost index.
"""

import re
import struct
import time
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from node.home import Home
from node.memory.workspace.locks import locked
from protocol.commits import object_id
from vault.guards.copies import PrivateTexts, distinctive, fingerprints
from vault.system.durable import write_file

KEPT_SECONDS = 30 * 86400
_SHARED = "0" * 40
_LINE = re.compile(rb"([0-9a-f]{40}) (\d+)(?: (copied)|( [0-9a-f]*))?\n")


class Fingerprints(PrivateTexts):
    def __init__(self, home: Home) -> None:
        super().__init__()
        self._path = home.memory / "fingerprints"
        self._lock = home.memory / "fingerprints.lock"
        self._seen: dict[str, int] = {}  # when each version was last held
        self._with_lines: set[str] = set()
        self._read_to = (0, 0)  # inode and offset

    def add(self, data: bytes) -> str:
        """Remember what a private file holds. Returns its blob."""
        if not self.has_lines(blob := object_id("blob", data)):
            self._with_lines.add(blob)
            self.learn(blob, distinctive(data, _stock_lines()))
            self._append([blob], f" {_hex(self.versions[blob])}")
        return blob

    def has_lines(self, blob: str) -> bool:
        return blob in self._with_lines

    def held_until_now(self, blobs: Iterable[str]) -> None:
        """Start the thirty days of versions that their files have stopped holding."""
        self._append(list(blobs), "")

    def was_copied(self, blob: str) -> None:
        if blob not in self.copied:
            super().was_copied(blob)
            self._append([blob], " copied")

    def share(self, text: str) -> None:
        """Record that a lesson or note is to go to the vault, so that it counts as no copy."""
        lines = set(fingerprints(text.encode(errors="replace")))
        self.shared |= lines
        self._write(f"{_SHARED} 0 {_hex(lines)}\n")

    def catch_up(self) -> None:
        """Read what other processes have added since last time."""
        with suppress(FileNotFoundError):
            status = self._path.stat()
            if (status.st_ino, status.st_size) != self._read_to:
                with locked(self._lock):
                    self._read_on()

    def expire(self, current: Container[str | None]) -> None:
        """Forget old versions, but for those that a file still holds or that were copied."""
        with locked(self._lock):
            self._read_on()
            horizon = time.time() - KEPT_SECONDS
            old = {blob for blob, seen in self._seen.items() if seen < horizon} - self.copied
            if not (old := {blob for blob in old if blob not in current}):
                return
            self._seen = {blob: seen for blob, seen in self._seen.items() if blob not in old}
            self.versions = {blob: self.versions[blob] for blob in self._seen}
            self._with_lines -= old
            self.lines = set().union(*self.versions.values())
            rows = [f"{b} {seen} {_hex(self.versions[b])}\n" for b, seen in self._seen.items()]
            rows += (f"{blob} {self._seen[blob]} copied\n" for blob in self.copied)
            rows.append(f"{_SHARED} 0 {_hex(self.shared)}\n")
            write_file(self._path, "".join(rows).encode())

    def _append(self, blobs: list[str], ending: str) -> None:
        now = int(time.time())
        for blob in blobs:
            self._seen[blob] = now
            self.learn(blob, ())
        if blobs:
            self._write("".join(f"{blob} {now}{ending}\n" for blob in blobs))

    def _write(self, rows: str) -> None:
        """Add to the file. On a full disk, only this process knows what they say."""
        with suppress(OSError), locked(self._lock), self._path.open("ab") as file:
            file.write(rows.encode())

    def _read_on(self) -> None:
        with self._path.open("a+b") as file:
            inode, offset = self._read_to
            status = self._path.stat()
            file.seek(offset if status.st_ino == inode and offset <= status.st_size else 0)
            for found, seen, copied, lines in _LINE.findall(file.read()):
                if (blob := found.decode()) == _SHARED:
                    self.shared.update(_numbers(lines.decode().strip()))
                    continue
                self._seen[blob] = int(seen)
                self.learn(blob, _numbers(lines.decode().strip()))
                if lines:
                    self._with_lines.add(blob)
                if copied:
                    self.copied.add(blob)
            self._read_to = (status.st_ino, file.tell())


@cache
def _stock_lines() -> set[int]:
    """The lines of OpenClaw's workspace templates, which are public, and so mark no file.

    The file holds the `distinctive` lines of each page in OpenClaw's docs/reference/templates.
    """
    return set(_numbers("".join(Path(__file__).with_name("stock_lines.txt").read_text().split())))


def _hex(numbers: Iterable[int]) -> str:
    return "".join(f"{number:08x}" for number in numbers)


def _numbers(digits: str) -> tuple[int, ...]:
    count = len(digits) // 8
    return struct.unpack(f">{count}I", bytes.fromhex(digits[: 8 * count]))
