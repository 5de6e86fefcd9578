"""One look at a workspace: it reads the files, and tallies the facts on them."""

import errno
import os
import re
import stat
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, cast

import msgspec

from node.memory.check.tally import Tally, span
from node.memory.workspace.layout import other_spelling
from node.memory.workspace.reading import read_plain
from node.memory.workspace.refusal import RefusedError
from protocol.evidence import Evidence
from protocol.formats.text import split_lines
from protocol.limits import MIB
from protocol.versions import SPEC_VERSION
from protocol.workspace_limits import CHECKED_FILE_BYTES

T = TypeVar("T")
_FACTS = {
    field.name: field.type.__struct_fields__
    for field in msgspec.structs.fields(Evidence)
    if field.name != "spec_version"
}
_KINDS = {
    stat.S_IFREG: "a file",
    stat.S_IFDIR: "a folder",
    stat.S_IFIFO: "a FIFO (named pipe)",
    stat.S_IFSOCK: "a socket",
}


class Survey(Tally):
    def __init__(self, workspace: Path, now: float, replaced: Mapping[str, bytes | None]) -> None:
        super().__init__(datetime.fromtimestamp(now).astimezone())
        self.workspace = workspace
        self.now = now
        self.replaced = replaced
        self.spec_version = SPEC_VERSION
        self.unchecked: set[str] = set()  # parts of which only the facts found are known
        self.watched: list[str] = []  # the paths looked at, the spec's own first
        self.characters: dict[str, int] = {}
        self.last_flush = ""

    def evidence(self) -> Evidence:
        parts = {
            part: {} if part in self.unchecked else {n: 0 for n in names if n != "age"}
            for part, names in _FACTS.items()
        }
        for fact, value in self.values.items():
            part, _, name = fact.partition(".")
            parts[part][name] = value
        # Without `strict`, 0 and 1 become flags where the field is one.
        return msgspec.convert({"spec_version": self.spec_version, **parts}, Evidence, strict=False)

    def examine(self, name: str, part: str, examiner: Callable[[Tally, bytes], T]) -> T | None:
        """Add what follows from a file's bytes and the day alone, and return the examiner's result.

        The file is read each time, but the same bytes are not parsed again. So that this is never
        stale, what depends on the hour or on other files is left to the caller.
        """
        if (data := self.data(name, part)) is None:
            return None
        midnight = self.clock.replace(hour=0, minute=0, second=0, microsecond=0)
        tally, result = _examined(examiner, data, midnight, midnight.tzname())
        self.include(tally)
        return cast(T, result)

    def status(self, name: str, part: str | None, kind: int) -> os.stat_result | None:
        """The path's status if it is of this kind. If not, the facts say why."""
        path = f"{self.workspace}/{name}"
        self.watched.append(path)
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            if not os.path.islink(path):
                self._missing(name, part)
                return None
            problem = "is a symlink that leads nowhere"
        except OSError as error:
            problem = _trouble(error)
        else:
            if (found := stat.S_IFMT(status.st_mode)) == kind:
                return status
            problem = f"is {_KINDS.get(found, 'a device')}, not {_KINDS[kind]}"
        self.unreadable(name, part, problem)
        return None

    def data(self, name: str, part: str | None = None) -> bytes | None:
        """A text file's bytes. With a `part`, its presence and age become that part's facts."""
        changed = self.now
        if name in self.replaced:
            if (data := self.replaced[name]) is None:
                self._missing(name, part)
        elif status := self.status(name, part, stat.S_IFREG):
            data, changed = self._read(name, part, status), status.st_mtime
        else:
            data = None
        if data is None:
            return None
        if b"\0" in data:
            wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
            self.unreadable(name, part, "is UTF-16, not UTF-8" if wide else "is binary, not text")
            return None
        if part:
            age = self.now - changed
            self.measure(f"{part}.age", age, name, None, f"last changed {span(age)} ago")
        try:
            self.characters[name] = len(data.decode())
        except UnicodeDecodeError as error:
            self.characters[name] = len(data)
            start = len(re.findall(rb"\r\n?|\n", data[: error.start]))
            cause = f"byte 0x{data[error.start]:02X} is not valid UTF-8; it may be Windows-1252"
            self.count("files.not_utf8", name, start, cause)
        return data

    def lines(self, name: str, part: str | None = None) -> list[str] | None:
        data = self.data(name, part)
        return None if data is None else split_lines(data)

    def exists(self, name: str) -> bool:
        if name in self.replaced:
            return self.replaced[name] is not None
        return os.access(os.path.join(self.workspace, name), os.F_OK)

    def unreadable(self, name: str, part: str | None, problem: str) -> None:
        self.count("files.unreadable_files", name, None, problem)
        if part:
            self.values[f"{part}.unreadable"] = 1

    def _read(self, name: str, part: str | None, status: os.stat_result) -> bytes | None:
        path = f"{self.workspace}/{name}"
        problem = (
            f"is too large: {status.st_size / MIB:.1f} MiB, over {CHECKED_FILE_BYTES // MIB} MiB"
        )
        try:
            if status.st_size <= CHECKED_FILE_BYTES:
                target = os.path.realpath(path) if os.path.islink(path) else path
                if (data := read_plain(target, CHECKED_FILE_BYTES)) is None:
                    self._missing(name, part)  # it went just now, as when it is archived
                return data
        except OSError as error:
            problem = _trouble(error)
        except RefusedError:
            problem = "changed while it was being read"
        self.unreadable(name, part, problem)
        return None

    def _missing(self, name: str, part: str | None) -> None:
        if part:
            twin = other_spelling(self.workspace, name)
            cause = (
                f"is missing; rename {twin}, whose letter case differs" if twin else "is missing"
            )
            self.flag(f"{part}.missing", name, None, cause)


@lru_cache(maxsize=8)  # the five examined files, and a few proposed changes
def _examined(
    examiner: Callable[[Tally, bytes], object], data: bytes, midnight: datetime, zone: str | None
) -> tuple[Tally, object]:
    tally = Tally(midnight)
    return tally, examiner(tally, data)


def _trouble(error: OSError) -> str:
    if error.errno == errno.ELOOP:
        return "is a symlink loop"
    return f"cannot be read: {str(error.strerror).lower()}"
