"""One look at a workspace: the facts for the evidence, and privately where each came from."""

import errno
import os
import re
import stat
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path

import msgspec

from node.memory.layout import other_spelling
from node.memory.reading import read_plain
from node.memory.refusal import RefusedError
from protocol.evidence import Evidence
from protocol.formats.dates import Mention
from protocol.formats.text import split_lines
from protocol.limits import MIB
from protocol.versions import SPEC_VERSION
from protocol.workspace_limits import CHECKED_FILE_BYTES

_FACTS = {
    field.name: field.type.__struct_fields__ for field in msgspec.structs.fields(Evidence)[1:]
}
_KINDS = {
    stat.S_IFREG: "a file",
    stat.S_IFDIR: "a folder",
    stat.S_IFIFO: "a FIFO (named pipe)",
    stat.S_IFSOCK: "a socket",
}


class Spot(msgspec.Struct, gc=False):
    value: int
    file: str
    start: int | None
    cause: str


class Survey:
    def __init__(self, workspace: Path, now: float, replaced: Mapping[str, bytes | None]) -> None:
        self.workspace = workspace
        self.now = now
        self.clock = datetime.fromtimestamp(now).astimezone()
        self.today = self.clock.date()
        self.replaced = replaced
        self.spec_version = SPEC_VERSION
        self.spots: dict[str, list[Spot]] = {}
        self.facts: dict[str, dict[str, int | None]] = {
            part: dict.fromkeys(names, 0) | {"age": None} for part, names in _FACTS.items()
        }
        self.watched: list[str] = []  # the paths looked at, the spec's own first
        self.characters: dict[str, int] = {}
        self.last_flush = ""

    def evidence(self) -> Evidence:
        # Without `strict`, 0 and 1 become flags where the field is one.
        fields = {"spec_version": self.spec_version, **self.facts}
        return msgspec.convert(fields, Evidence, strict=False)

    def count(self, fact: str, file: str, start: int | None, cause: str) -> None:
        """Add one to a fact that counts faults."""
        part, _, name = fact.partition(".")
        self.facts[part][name] = (self.facts[part][name] or 0) + 1
        self.spots.setdefault(fact, []).append(Spot(1, file, start, cause))

    def measure(self, fact: str, value: float, file: str, start: int | None, cause: str) -> None:
        """Offer a value to a fact that holds the greatest."""
        part, _, name = fact.partition(".")
        self.facts[part][name] = max(self.facts[part][name] or 0, int(value))
        self.spots.setdefault(fact, []).append(Spot(int(value), file, start, cause))

    def flag(self, fact: str, file: str, start: int | None, cause: str) -> None:
        self.measure(fact, 1, file, start, cause)

    def note_ambiguous(self, mentions: list[Mention], file: str, start: int) -> None:
        for mention in mentions:
            if len(mention.readings) > 1:
                self.count("files.ambiguous_dates", file, start, mention.problem)

    def days_since(self, day: date) -> int:
        return (self.today - day).days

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
        return os.path.exists(os.path.join(self.workspace, name))

    def unreadable(self, name: str, part: str | None, problem: str) -> None:
        self.count("files.unreadable_files", name, None, problem)
        if part:
            self.facts[part]["unreadable"] = 1

    def _read(self, name: str, part: str | None, status: os.stat_result) -> bytes | None:
        path = f"{self.workspace}/{name}"
        problem = (
            f"is too large: {status.st_size / MIB:.1f} MiB, over {CHECKED_FILE_BYTES // MIB} MiB"
        )
        try:
            if status.st_size <= CHECKED_FILE_BYTES:
                target = os.path.realpath(path) if os.path.islink(path) else path
                return read_plain(target, CHECKED_FILE_BYTES) or b""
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


def _trouble(error: OSError) -> str:
    if error.errno == errno.ELOOP:
        return "is a symlink loop"
    return f"cannot be read: {str(error.strerror).lower()}"


def span(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600)):
        if seconds >= 3 * size:
            return f"{int(seconds // size)} {unit}"
    return f"{int(seconds // 60)} minutes"


def quote(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:59] + "…")
