"""Memory files that are gone, emptied or overwritten while a backup still has their text.

A loss shows in the files themselves until something starts the file again, as an agent soon does.
So upkeep notes each one, and a noted loss stands until the text is back or the owner lets it go.
"""

import os
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

import msgspec

from node.home import Home
from node.memory.workspace import adoption, layout
from node.memory.workspace.inventory import private_files
from node.memory.workspace.locks import locked
from node.memory.workspace.reading import read_or_empty, read_plain
from node.memory.workspace.refusal import RefusedError
from node.memory.write.backups import Backup, Backups
from protocol.formats.daily import day_of
from protocol.formats.text import BOM, is_placeholder, legible_lines, scan
from protocol.rules import RULES
from protocol.workspace_limits import CHECKED_FILE_BYTES
from vault.guards.likeness import word_pairs
from vault.system.durable import write_file

_LASTING = (
    *(layout.MEMORY, layout.LESSONS, layout.SOUL, layout.PRINCIPLES, layout.AGENTS),
    *(layout.IDENTITY, layout.USER, layout.FRIENDS, layout.SELF),
)
_CLEARED_IN_USE = (layout.TASKS, layout.PREDICTIONS, layout.ERRORS)  # a bare title is no loss
_VERSIONS_COMPARED, _FEWEST_PAIRS, _LEAST_LEFT = 4, 12, 1 / 6
_OVERWRITTEN = "has other text in place of what it had"


class Loss(NamedTuple):
    state: str  # such as "is empty"
    backup: Backup  # the last version before it
    has_new_text: bool = False

    @property
    def cause(self) -> str:
        backup = self.backup
        command = f"loremesh backups {backup.file} --restore {backup.version}"
        if self.has_new_text:
            return f"{self.state}; to go back, run `{command}`, or copy it from {backup.path}"
        return f"{self.state}; a backup has its {backup.size:,} bytes: {command}"


class _Record(msgspec.Struct):
    """Both tables give a backup's version by the file's name."""

    workspace: str = ""
    noted: dict[str, str] = {}
    accepted: dict[str, str] = {}  # the owner has let this version and the older ones go


class Losses:
    def __init__(self, home: Home, workspace: Path) -> None:
        self._home, self._workspace = home, workspace
        self._backups = Backups(home)
        self._path = home.memory / "losses.json"

    def find(self) -> dict[str, Loss]:
        """By file. There are none in a folder that is not the one which the home backs up."""
        record = self._record()
        if not self._is_backed_up(record):
            return {}
        names = {*_LASTING, *_CLEARED_IN_USE, *self._recent_dailies(), *record.noted}
        found = {name: loss for name in names if (loss := self._loss(name, record))}
        if any(name.startswith("memory/") for name in found):  # alone, one may be tidying
            others = self._other_notes_gone()
            found |= {name: loss for name in others if (loss := self._loss(name, record))}
        return dict(sorted(found.items()))

    def is_backed_up(self) -> bool:
        return self._is_backed_up(self._record())

    def note(self) -> dict[str, Loss]:
        """Remember the present losses, and return them."""
        return self._update(accept=False)

    def accept(self) -> dict[str, Loss]:
        """Stop reporting the present losses, and return them. Their backups age as usual."""
        return self._update(accept=True)

    def replaced_on_purpose(self, names: Collection[str]) -> None:
        """Record that a restore or an import gave these files their text."""
        if any(map(_gathers, names)):
            self._update(accept=False, meant=names)

    def begin(self, *, known: bool) -> None:
        """Make this the home's workspace. What an earlier one had is not lost from this one."""
        earlier, here = self._record().workspace, adoption.identity(self._workspace)
        if earlier != here:
            with locked(self._path.with_suffix(".lock")):
                write_file(self._path, msgspec.json.encode(_Record(here)))
            if earlier or not known:
                self.accept()

    def _update(self, *, accept: bool, meant: Collection[str] = ()) -> dict[str, Loss]:
        with locked(self._path.with_suffix(".lock")):
            old, found = self._record(), self.find()
            if not self._is_backed_up(old):
                return {}
            found = {name: loss for name, loss in found.items() if name not in meant}
            accepted = {n: v for n, v in old.accepted.items() if not _has_text(self._read(n))}
            # What an accepted or mended file held just before is no loss in its turn.
            for name in {*meant, *old.accepted, *old.noted} - found.keys() - accepted.keys():
                if backup := self._overwritten(name, self._read(name)):
                    accepted[name] = backup.version
            noted = {name: loss.backup.version for name, loss in found.items()}
            new = _Record(old.workspace, noted, accepted)
            if accept:
                new = _Record(old.workspace, {}, accepted | noted)
            if new != old:
                write_file(self._path, msgspec.json.encode(new))
            return found

    def _is_backed_up(self, record: _Record) -> bool:
        if record.workspace:
            return record.workspace == adoption.identity(self._workspace)
        with suppress(msgspec.DecodeError):
            return adoption.is_adopted(self._home, self._workspace)
        return False

    def _loss(self, name: str, record: _Record) -> Loss | None:
        path = self._workspace / name
        try:
            data = read_plain(os.path.realpath(path), CHECKED_FILE_BYTES)
        except (OSError, RefusedError):
            return None  # unreadable, which has its own rule
        if data is None and (path.is_symlink() or self._is_elsewhere(name)):
            return None
        blank, has_text = is_blank(data or b""), _has_text(data or b"")
        let_go = record.accepted.get(name, "")
        if has_text and name not in record.noted:
            backup = self._overwritten(name, data or b"")
            return Loss(_OVERWRITTEN, backup, True) if backup and backup.version > let_go else None
        state = "is missing" if data is None else "is empty" if blank else "has only headings"
        versions = [b for b in reversed(self._backups.versions(name)) if b.version > let_go]
        if noted := next((b for b in versions if b.version == record.noted.get(name)), None):
            had = set(_text_lines(read_or_empty(noted.path)))
            if blank or 2 * len(had.intersection(_text_lines(data or b""))) < len(had):
                return Loss(_OVERWRITTEN if has_text else state, noted, has_text)
            return None
        backup = None if has_text else _last_good(name, versions, blank)
        return Loss(state, backup) if backup else None

    def _overwritten(self, name: str, data: bytes) -> Backup | None:
        """A recent version of which next to nothing is left, even in other sentences."""
        recent = self._backups.versions(name)[-_VERSIONS_COMPARED:] if _gathers(name) else []
        return next((b for b in reversed(recent) if _is_gone(read_or_empty(b.path), data)), None)

    def _is_elsewhere(self, name: str) -> bool:
        """Whether a missing file was only renamed in its letter case, or filed away by hand."""
        if name not in (*_LASTING, *_CLEARED_IN_USE):
            base = os.path.basename(name)
            return any(entry.name == base for _, entry in private_files(self._workspace))
        return layout.other_spelling(self._workspace, name) is not None

    def _recent_dailies(self) -> Iterator[str]:
        today = date.fromtimestamp(time.time())
        for name, day in adoption.dated_files(self._backups.folder).items():
            if not RULES["daily-unarchived"].is_broken_by((today - day).days):
                yield f"memory/{name}"

    def _other_notes_gone(self) -> list[str]:
        """The other notes of memory/, such as memory/people.md, that have only a backup."""
        gone = [name for name in self._backed_up("memory") if not self._has_bytes(name)]
        if not gone:
            return []
        present = private_files(self._workspace)
        elsewhere = {entry.name for name, entry in present if self._has_bytes(name)}
        return [name for name in gone if os.path.basename(name) not in elsewhere]

    def _backed_up(self, folder: str) -> Iterator[str]:
        for name in layout.names_in(self._backups.folder / folder):
            if name.endswith(".md"):
                yield f"{folder}/{name}"
            elif not name.endswith(".bak"):
                yield from self._backed_up(f"{folder}/{name}")

    def _has_bytes(self, name: str) -> bool:
        with suppress(OSError):
            return os.stat(f"{self._workspace}/{name}").st_size > 0
        return False

    def _read(self, name: str) -> bytes:
        return read_or_empty(os.path.realpath(self._workspace / name))

    def _record(self) -> _Record:
        with suppress(msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(read_or_empty(self._path), type=_Record)
        return _Record()


def is_blank(data: bytes) -> bool:
    """Whether it holds only space, or the zeros that a power cut can leave."""
    return not data.removeprefix(BOM.encode()).strip(b" \t\r\n\0")


def _last_good(name: str, newest_first: list[Backup], blank: bool) -> Backup | None:
    """The version to bring back for a file that is `blank`, or else has only headings."""
    if name not in _CLEARED_IN_USE:
        for backup in newest_first:
            if _has_text(read_or_empty(backup.path)):
                return backup
    if blank and not _is_daily(name):
        return next((b for b in newest_first if not is_blank(read_or_empty(b.path))), None)
    return None


def _gathers(name: str) -> bool:
    """Whether a file is gathering entries. An owner may well write any other anew."""
    if day := day_of(name.removeprefix("memory/"), notes=True):
        return (date.fromtimestamp(time.time()) - day).days <= 1
    return name in (layout.MEMORY, layout.LESSONS)


def _is_gone(old: bytes, new: bytes) -> bool:
    if 4 * sum(map(len, {*old.splitlines()} - {*new.splitlines()})) < len(old):
        return False  # the usual case, found without parsing
    had, has = (word_pairs(list(_text_lines(data))) for data in (old, new))
    return len(had) >= _FEWEST_PAIRS and len(had & has) < _LEAST_LEFT * len(had)


def _is_daily(name: str) -> bool:
    return day_of(name.removeprefix("memory/"), notes=True) is not None


def _has_text(data: bytes) -> bool:
    return any(_text_lines(data))


def _text_lines(data: bytes) -> Iterator[str]:
    """The lines that a new file would not have: no headings, comments or note on the archive."""
    for line in scan(legible_lines(data)):
        if not (line.level or is_placeholder(line.text) or line.text.endswith("memory/archive/.")):
            yield line.text.strip()
