"""What a tool is handed: the node's places, and the only ways to read and write memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from node.config import Config
from node.home import Home
from node.memory.tools import sandbox
from node.memory.tools.fits import Caller
from node.memory.workspace.reading import inside, read_plain
from node.memory.workspace.refusal import RefusedError
from node.memory.workspace.tool_table import tools_in
from node.memory.write.audit import AuditRecord, content_hash, printable
from node.memory.write.writer import Writer
from protocol.formats.text import join_lines, legible_lines, split_lines
from protocol.workspace_limits import TOOL_FILE_BYTES

if TYPE_CHECKING:
    from node.memory.search.library import Library
    from node.memory.write.private_files import PrivateFiles

Text = Annotated[str, msgspec.Meta(description="Markdown text")]


@dataclass
class Reply:
    text: str
    data: dict[str, Any]
    warnings: list[str] = field(default_factory=list)

    def add_notice(self, notice: str) -> None:
        """Say something that is no fault, so that a command still exits 0."""
        self.text += f"\n{notice}"
        self.data["notices"] = [*self.data.get("notices", ()), notice]

    def record(self) -> dict[str, Any]:
        """The reply as plain data, for JSON."""
        record: dict[str, Any] = msgspec.to_builtins({**self.data, "warnings": self.warnings})
        return record


class Agent:
    """What lasts from one call to the next."""

    def __init__(self, home: Home, config: Config, actor: str, watching: bool) -> None:
        self.home, self.config, self.actor = home, config, actor
        self.workspace, self.vault = config.workspace_in(home), config.vault_in(home)
        self.writer = Writer(home, self.workspace)
        self._watching = watching

    @cached_property
    def library(self) -> "Library":
        from node.memory.search.library import Library

        return Library(self.home, self.workspace, self.vault, watching=self._watching)

    @cached_property
    def private_files(self) -> "PrivateFiles":
        from node.memory.write.private_files import PrivateFiles

        return PrivateFiles(self.home, self.config, watched=self._watching)


class Call:
    """One use of a tool, with its record in the audit log."""

    def __init__(self, agent: Agent, caller: Caller, entry: AuditRecord) -> None:
        self.agent, self.home, self.config = agent, agent.home, agent.config
        self.caller, self.entry = caller, entry
        self.now = datetime.now().astimezone()
        self.today = self.now.date()
        self.warnings: list[str] = []

    @contextmanager
    def recording(self, operation: str) -> Iterator["Call"]:
        """A call within this one, for a second file, with a record of its own."""
        with self.agent.writer.audit.recording(self.agent.actor, operation) as entry:
            inner = Call(self.agent, self.caller, entry)
            inner.warnings = self.warnings
            yield inner

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def offers(self, tool: str) -> bool:
        return tool in tools_in(self.caller.profile, shared_only=self.caller.shared_only)

    def tool_name(self, tool: str) -> str:
        """The tool's name as the caller knows it."""
        return self.caller.fit.prefix + tool

    def about(self, file: str) -> None:
        """Name the file in the audit log."""
        self.entry.file = printable(file)

    def read(self, file: str) -> str | None:
        """Read the file that this call is about, if tools may. None if it is missing."""
        self.about(file)
        path = inside(self.agent.workspace, sandbox.readable(file))
        data = read_plain(path, TOOL_FILE_BYTES)
        self.entry.hash = content_hash(data)
        return None if data is None else decoded(data)

    def lines(self, name: str) -> list[str]:
        """The lines of a file that the tool consults; none if it is missing."""
        return legible_lines(self.data(name))

    def data(self, name: str) -> bytes:
        return read_plain(inside(self.agent.workspace, name)) or b""

    def write(self, file: str, change: Callable[[list[str]], None], *, free: bool = False) -> str:
        """Change the file's lines under every guard. The rate limit spares a `free` write."""
        from node.memory.tools.contract import check_contracts
        from node.memory.tools.rate import counted

        self.about(file)
        name = sandbox.writable(file)

        def guarded(old: bytes | None) -> bytes | None:
            lines = split_lines(old or b"")
            change(lines)
            new = join_lines(lines)
            if new != old:
                self.screen(name, old, new)
                check_contracts(self.agent.workspace, name, new, self.now)
            self.entry.previous_hash, self.entry.hash = content_hash(old), content_hash(new)
            return new

        with nullcontext() if free else counted(self.home, self.config):
            self.agent.writer.edit(name, guarded, actor=self.agent.actor)
        return name

    def screen(self, name: str, old: bytes | None, new: bytes) -> None:
        """Refuse or warn about what a write adds."""
        from node.memory.tools.content import screen

        if len(new) > max(TOOL_FILE_BYTES, len(old or b"")):
            raise RefusedError("size", f"{name} would be larger than 1 MiB. Shorten or split it.")
        for warning in screen(decoded(old or b""), decoded(new)):
            self.warn(warning)


def decoded(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace")


def required(name: str, text: str) -> str:
    if not text.strip():
        raise RefusedError("arguments", f"{name} is empty.")
    return text
