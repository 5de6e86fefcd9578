"""Reads who said what from the JSONL transcripts of Claude Code, Codex and Gemini CLI.

Agents file much under the user's role that the user never said. None of that may pass for the
owner's words, as a later session would act on it.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from protocol.limits import KIB
from protocol.workspace_limits import TRANSCRIPT_BYTES

OWNER, AGENT = "User", "Agent"
_SPEAKERS = {"user": OWNER, "assistant": AGENT, "gemini": AGENT}
_CODEX_SPEAKERS = {
    "UserMessage": OWNER,
    "user_message": OWNER,
    "AgentMessage": AGENT,
    "agent_message": AGENT,
}
# An agent wraps what it inserts in a tag such as <bash-stdout> or <hook_context>. Unlike the tags
# of HTML, which an owner may well type, its name has a hyphen or an underscore.
_TAG = re.compile(r"<(channel|[a-z]+[-_][\w-]+)(?=[\s>])")
_MOST_TAGS = 100  # names looked for in one message, as each takes a pass over it
_NOTICES = ("[Request interrupted", "Stop hook feedback:", "Caveat: The messages below")
_GEMINI_ATTACHMENTS = "--- Content from referenced files ---"
_OPENCLAW_ENVELOPE = "⟦openclaw:ctx⟧"

Content = str | list[dict[str, Any]]


class Message(msgspec.Struct):
    role: str = ""
    content: Content = ""


class Event(msgspec.Struct, rename="camel"):
    """A line of a transcript, with the fields of all three agents."""

    type: str = ""
    cwd: str | None = None
    message: Message | None = None  # Claude Code's
    payload: dict[str, Any] = {}  # Codex's
    content: Content = ""  # Gemini's
    is_meta: bool = False
    is_sidechain: bool = False
    is_compact_summary: bool = False
    origin: dict[str, Any] | None = None


class Conversation(NamedTuple):
    folder: str  # where it began; empty if the transcript does not say
    turns: list[tuple[str, str]]  # the speaker and the words
    files: list[str]  # that tools were used on


def read_conversation(path: str) -> Conversation:
    """Read the end of a transcript. Tool results are left out, as anyone may have written them."""
    folder, turns, files = "", [], []
    for event in _events(path):
        folder = folder or event.cwd or str(event.payload.get("cwd") or "")
        speaker, blocks = _speech(event)
        for block in blocks:
            text, arguments = block.get("text"), block.get("input") or block.get("arguments")
            if isinstance(arguments, dict) and isinstance(arguments.get("file_path"), str):
                files.append(arguments["file_path"])
            if not (speaker and isinstance(text, str)) or block.get("thought"):
                continue
            if speaker == OWNER and _OPENCLAW_ENVELOPE in text:
                return Conversation(folder, [], [])  # OpenClaw ran the agent, perhaps for a group
            if _GEMINI_ATTACHMENTS in text:
                break
            if words := (_own_words(text) if speaker == OWNER else text).strip():
                turns.append((speaker, words))
    return Conversation(folder, turns, files)


def _events(path: str) -> Iterator[Event]:
    """The first event, which says where the conversation is, and the last ones."""
    with open(path, "rb") as file:
        start = max(0, file.seek(0, os.SEEK_END) - TRANSCRIPT_BYTES)
        file.seek(0)
        header = file.readline(64 * KIB) if start else b""
        file.seek(start)
        lines = [header, *file.read(TRANSCRIPT_BYTES).splitlines()]
    for line in lines:
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            yield msgspec.json.decode(line, type=Event)


def _speech(event: Event) -> tuple[str | None, list[dict[str, Any]]]:
    """Who speaks in an event, if the owner or the agent does, and its blocks."""
    is_human = (event.origin or {}).get("kind", "human") == "human"
    if event.is_meta or event.is_sidechain or event.is_compact_summary or not is_human:
        return None, []
    if event.message:
        if event.type not in ("", "message", *_SPEAKERS):
            return None, []  # such as Claude Code's copy of a whole request to its model
        speaker, content = _SPEAKERS.get(event.message.role), event.message.content
    elif event.type == "event_msg":
        item = event.payload.get("item")
        item = item if isinstance(item, dict) else event.payload
        speaker = _CODEX_SPEAKERS.get(str(item.get("type")))
        content = item.get("content") or item.get("message") or ""
    else:
        speaker, content = _SPEAKERS.get(event.type), event.content
    blocks = content if isinstance(content, list) else [{"text": content}]
    blocks = [block for block in blocks if isinstance(block, dict)]
    if any(block.get("type") == "tool_result" or "functionResponse" in block for block in blocks):
        return None, []  # text beside a tool's result belongs to it
    return speaker, blocks


def _own_words(text: str) -> str:
    """What stands outside everything that the agent inserted.

    That reaches to the last closing tag of each name, since what is inside may hold such tags too.
    """
    if text.lstrip().startswith(_NOTICES):
        return ""
    start, end, seen = len(text), 0, set()
    for tag in _TAG.finditer(text):
        if tag[1] in seen:
            continue
        seen.add(tag[1])
        if len(seen) > _MOST_TAGS:
            return text[:start] if end else text[: tag.start()]
        closing = text.rfind(f"</{tag[1]}>", tag.end())
        if closing >= 0:
            start, end = min(start, tag.start()), max(end, closing + len(f"</{tag[1]}>"))
        elif len(seen) == 1 and not text[: tag.start()].strip():
            return ""  # an insertion that was cut short
    return f"{text[:start]} {text[end:]}" if end else text
