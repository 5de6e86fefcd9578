"""The work of bin/session-recap: a digest of the agent's last conversation, made without a model.

It reads JSONL transcripts. OpenClaw's SQLite store also holds credentials and is never opened.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from node.memory.upkeep.checkpoint import is_within
from node.memory.upkeep.transcripts import AGENT, Conversation, read_conversation
from node.memory.workspace.layout import RECAP, names_in
from node.memory.workspace.presence import load_session
from node.memory.workspace.scratch import read_scratch, write_scratch

TURNS = 20
TURN_CHARACTERS = 300
TRANSCRIPTS_TRIED = 5
TITLE = "# Session Recap\n\n"
NO_SOURCE = "There is no readable transcript of a conversation in this workspace.\n"
# Format 1's log of OpenClaw's messages, which gives every member of a group as the owner.
MIXED_TRANSCRIPT = "openclaw-transcript.jsonl"
_DATABASE = re.compile(r"\.(?:sqlite3?|db)\b")


def write_recap(workspace: Path, transcript: str = "") -> str:
    """Digest the newest transcript that has a conversation. Returns what to tell the reader."""
    for path, vouched in _transcripts(workspace, transcript):
        with suppress(OSError):
            conversation = read_conversation(path)
            folder = conversation.folder
            if conversation.turns and (vouched or (folder and is_within(folder, workspace))):
                text = _digest(conversation, workspace)
                write_scratch(workspace, RECAP, text.encode())
                return text
    earlier = read_scratch(workspace, RECAP).decode(errors="replace")
    if earlier and NO_SOURCE not in earlier:
        return f"{NO_SOURCE}This is the last recap that was made.\n\n{earlier}"
    write_scratch(workspace, RECAP, (TITLE + NO_SOURCE).encode())
    return TITLE + NO_SOURCE


def _transcripts(workspace: Path, given: str) -> list[tuple[str, bool]]:
    """The newest transcripts, each with whether a hook vouched that it is this agent's."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    folder = claude / "projects" / re.sub("[^A-Za-z0-9]", "-", str(workspace.resolve()))
    found = {str(folder / name): False for name in names_in(folder) if name.endswith(".jsonl")}
    for path in (load_session(workspace).transcript, given):
        found[os.path.expanduser(path)] = True
    times = {}
    for path in found:
        with suppress(OSError, ValueError):
            name = Path(path).name
            if os.path.isfile(path) and name != MIXED_TRANSCRIPT and not _DATABASE.search(name):
                times[path] = os.path.getmtime(path)
    newest = sorted(times, key=lambda path: (path == given, times[path]), reverse=True)
    return [(path, found[path]) for path in newest[:TRANSCRIPTS_TRIED]]


def _digest(conversation: Conversation, workspace: Path) -> str:
    turns: list[tuple[str, str]] = []
    for speaker, words in conversation.turns:
        if turns and speaker == AGENT == turns[-1][0]:
            turns.pop()  # of an agent's remarks in a row, the last says how the work ended
        turns.append((speaker, words))
    lines = ["## Recent conversation", ""]
    if conversation.folder and not is_within(conversation.folder, workspace):
        lines += [f"In {_shorten(conversation.folder)}:", ""]
    lines += [f"- **{speaker}:** {_shorten(words)}" for speaker, words in turns[-TURNS:]]
    if files := list(dict.fromkeys(conversation.files))[-TURNS:]:
        lines += ["", "## Files used", "", *(f"- {_shorten(name)}" for name in files)]
    return TITLE + "\n".join(lines) + "\n"


def _shorten(text: str) -> str:
    text = " ".join(text[: 10 * TURN_CHARACTERS].split())
    return text if len(text) <= TURN_CHARACTERS else text[: TURN_CHARACTERS - 1] + "…"
