"""The record of every operation on private memory: hashes, never content."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256

import msgspec

from node.home import Home
from node.memory.workspace.locks import locked
from node.memory.workspace.refusal import RefusedError
from protocol.workspace_limits import AUDIT_LOG_BYTES, OLD_AUDIT_LOGS

NAME_CHARS = 200


class AuditRecord(msgspec.Struct, omit_defaults=True):
    time: float
    actor: str
    operation: str
    file: str
    outcome: str  # "ok", or the code of the refusal
    hash: str | None = None
    previous_hash: str | None = None
    target: str | None = None


def content_hash(data: bytes | None) -> str | None:
    return None if data is None else sha256(data).hexdigest()


def printable(file: str) -> str:
    return file[:NAME_CHARS].encode(errors="replace").decode()


class Audit:
    def __init__(self, home: Home) -> None:
        self._lock = home.memory / "audit.lock"
        self._logs = [home.memory / "audit.log"]
        self._logs += [home.memory / f"audit.log.{n + 1}" for n in range(OLD_AUDIT_LOGS)]

    @contextmanager
    def recording(self, actor: str, operation: str, file: str = "") -> Iterator[AuditRecord]:
        """Log the block's outcome, unless it clears the entry's `operation`."""
        entry = AuditRecord(time.time(), actor, operation, printable(file), "failed")
        try:
            yield entry
            entry.outcome = "ok"
        except RefusedError as error:
            entry.outcome = error.code
            raise
        finally:
            if entry.operation:
                self._append(entry)

    def entries(self) -> Iterator[AuditRecord]:
        """Newest first."""
        for log in filter(os.path.exists, self._logs):
            for line in reversed(log.read_bytes().splitlines()):
                with suppress(msgspec.DecodeError):  # a line cut short by a crash
                    yield msgspec.json.decode(line, type=AuditRecord)

    def _append(self, entry: AuditRecord) -> None:
        with locked(self._lock), self._logs[0].open("ab") as file:
            file.write(msgspec.json.encode(entry) + b"\n")
            if file.tell() > AUDIT_LOG_BYTES:
                for number in range(OLD_AUDIT_LOGS, 0, -1):
                    with suppress(FileNotFoundError):
                        self._logs[number - 1].replace(self._logs[number])
