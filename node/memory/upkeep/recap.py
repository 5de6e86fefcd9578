"""The work of bin/session-recap: a digest of this workspace's conversation, made without a model.

It reads JSONL transcripts. OpenClaw's SQLite store also holds credentials and is never opened.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from node.memory.upkeep.checkpoint import is_within
from node.memory.workspace.layout import RECAP, names_in
from node.memory.workspace.presence import load_session
from node.memory.workspace.scratch import read_scratch, write_scratch
from protocol.limits import KIB
from protocol.workspace_limits import TRANSCRIPT_BYTES

TURNS = 20
TURN_CHARACTERS = 300
TITLE = "# Session Recap\n\n"
NO_SOURCE = "There is no readable transcript of a conversation in this workspace.\n"
_INJECTED = re.compile(r"\s*<(?:system-reminder|command-|local-command|task-notification|ide_)")


class Message(msgspec.Struct):
    role: str = ""
    content: str | list[dict[str, Any]] = ""


class Event(msgspec.Struct, rename="camel"):
    message: Message | None = None
    cwd: str | None = None
    is_meta: bool = False
    is_sidechain: bool = False


def write_recap(workspace: Path, transcript: str = "") -> str:
    """Digest the newest transcript that has a conversation. Returns what to tell the reader."""
    for path, vouched in _transcripts(workspace, transcript):
        with suppress(OSError):
            if text := _digest(_events(path), workspace, vouched):
                write_scratch(workspace, RECAP, text.encode())
                return text
    earlier = read_scratch(workspace, RECAP).decode(errors="replace")
    if earlier and NO_SOURCE not in earlier:
        return f"{NO_SOURCE}This is the last recap that was made.\n\n{earlier}"
    write_scratch(workspace, RECAP, (TITLE + NO_SOURCE).encode())
    return TITLE + NO_SOURCE


def _transcripts(workspace: Path, given: str) -> list[tuple[str, bool]]:
    """Paths, each with whether a hook vouched that it is this workspace's."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    folder = claude / "projects" / re.sub("[^A-Za-z0-9]", "-", str(workspace.resolve()))
    found = {str(folder / name): False for name in names_in(folder) if name.endswith(".jsonl")}
    for path in (load_session(workspace).transcript, given):
        found[os.path.expanduser(path)] = True
    times = {}
    for path in found:
        with suppress(OSError, ValueError):
            if os.path.isfile(path) and not re.search(r"\.(?:sqlite3?|db)\b", Path(path).name):
                times[path] = os.path.getmtime(path)
    newest = sorted(times, key=lambda path: (path == given, times[path]), reverse=True)
    return [(path, found[path]) for path in newest[:5]]


def _events(path: str) -> Iterator[Event]:
    with open(path, "rb") as file:
        start = max(0, file.seek(0, os.SEEK_END) - TRANSCRIPT_BYTES)
        file.seek(0)
        header = file.readline(64 * KIB) if start else b""
        file.seek(start)
        lines = [header, *file.read(TRANSCRIPT_BYTES).splitlines()]
    for line in lines:
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            yield msgspec.json.decode(line, type=Event)


def _digest(events: Iterator[Event], workspace: Path, vouched: bool) -> str:
    """Tool results are left out: they may hold text that a peer or a stranger wrote."""
    turns: list[tuple[str, str]] = []
    files: dict[str, None] = {}
    ours, checked = vouched, vouched
    for event in events:
        if event.cwd and not checked:
            ours, checked = is_within(event.cwd, workspace), True
        message = event.message
        if not message or event.is_meta or event.is_sidechain:
            continue
        who = {"user": "User", "assistant": "Agent"}.get(message.role)
        content = message.content
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            text, arguments = block.get("text"), block.get("input") or block.get("arguments")
            if who and block.get("type") == "text" and isinstance(text, str):
                if text.strip() and not _INJECTED.match(text):
                    turns.append((who, _shorten(text)))
            elif isinstance(arguments, dict) and isinstance(arguments.get("file_path"), str):
                files[_shorten(arguments["file_path"])] = None
    if not (ours and turns):
        return ""
    # Of an agent's remarks in a row, the last says how the work ended.
    kept = [
        a for a, b in zip(turns, [*turns[1:], ("", "")], strict=True) if not a[0] == b[0] == "Agent"
    ]
    lines = ["## Recent conversation", "", *(f"- **{who}:** {text}" for who, text in kept[-TURNS:])]
    if files:
        lines += ["", "## Files used", "", *(f"- {name}" for name in list(files)[-TURNS:])]
    return TITLE + "\n".join(lines) + "\n"


def _shorten(text: str) -> str:
    text = " ".join(text[: 10 * TURN_CHARACTERS].split())
    return text if len(text) <= TURN_CHARACTERS else text[: TURN_CHARACTERS - 1] + "…"
