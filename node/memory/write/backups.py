"""Earlier versions of private files, as plain files: backups/FILE/TIME.bak."""

import os
from collections.abc import Container
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from node.home import Home
from protocol.workspace_limits import BACKUP_BYTES, BACKUP_DAYS, BACKUP_VERSIONS
from vault.system.durable import write_file

ALWAYS_KEPT = 20  # of one file; an older version goes if the next one only added to it
_STAMP = "%Y%m%dT%H%M%S.%fZ"


class Backup(msgspec.Struct, frozen=True):
    file: str
    version: str
    time: datetime
    size: int
    path: str


class Backups:
    def __init__(self, home: Home) -> None:
        self.folder = home.memory / "backups"

    def save(self, name: str, data: bytes, *, in_bulk: bool = False) -> bool:
        """Keep `data` as the file's newest backup. False if that holds these bytes already.

        Needs the write lock. A file's first backup is not flushed if `in_bulk`: the caller
        flushes them all at once.
        """
        kept = self._paths(name)
        if kept and kept[-1].read_bytes() == data:
            return False
        moment = datetime.now(UTC)
        if kept:  # names give the order, even when the clock goes back
            moment = max(moment, datetime.fromisoformat(kept[-1].stem) + timedelta(microseconds=1))
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        path = self.folder / name / f"{moment:{_STAMP}}.bak"
        if in_bulk and not kept:
            path.touch(0o600)
            path.write_bytes(data)
        else:
            write_file(path, data)
        if len(kept) >= ALWAYS_KEPT:
            older, its_successor = kept[-ALWAYS_KEPT], kept[-ALWAYS_KEPT + 1]
            if its_successor.read_bytes().startswith(older.read_bytes()):
                older.unlink()
            elif len(kept) >= BACKUP_VERSIONS:
                kept[0].unlink()
        return True

    def versions(self, name: str) -> list[Backup]:
        """The file's backups, oldest first."""
        return [
            Backup(name, p.stem, datetime.fromisoformat(p.stem), p.stat().st_size, str(p))
            for p in self._paths(name)
        ]

    def files(self) -> list[str]:
        holding = (folder for folder, _, names in os.walk(self.folder) if names)
        return sorted(os.path.relpath(folder, self.folder) for folder in holding)

    def prune(self, live: set[str], lost: Container[str] = ()) -> None:
        """Drop what is too old or too much, but no `live` file's newest, nor a `lost` file's."""
        spare: list[Backup] = []
        for name in self.files():
            versions = self.versions(name)
            if name not in lost:
                spare += versions[:-1] if name in live else versions
        horizon = datetime.now(UTC) - timedelta(days=BACKUP_DAYS)
        total = 0
        for backup in sorted(spare, key=lambda backup: backup.time, reverse=True):
            total += backup.size
            if total > BACKUP_BYTES or backup.time < horizon:
                os.unlink(backup.path)
                if not os.listdir(self.folder / backup.file):
                    os.rmdir(self.folder / backup.file)

    def _paths(self, name: str) -> list[Path]:
        folder = self.folder / name
        names = os.listdir(folder) if folder.is_dir() else []
        return [folder / n for n in sorted(names) if n.endswith("Z.bak")]
