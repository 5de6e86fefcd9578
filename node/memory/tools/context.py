"""The tool that makes a prompt of the agent's memory."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Annotated

from msgspec import Meta

from node.memory.tools.boot import log_start
from node.memory.tools.briefing import about_the_vault
from node.memory.tools.budget import BYTES_PER_TOKEN, Keep, Part, compose
from node.memory.tools.call import Call, Reply
from node.memory.tools.changes import preview
from node.memory.tools.fits import ANY_AGENT
from node.memory.tools.markdown import one_line
from node.memory.tools.sources import lesson_rows, open_tasks, text_of
from node.memory.workspace.layout import (
    BOOT,
    BOOTSTRAP,
    FRIENDS,
    IDENTITY,
    MEMORY,
    SELF,
    SOUL,
    USER,
)
from node.memory.workspace.tool_table import tools_in
from node.spelling import nearest
from protocol.formats.daily import daily_path
from protocol.formats.notes import notes_path
from protocol.formats.records import read_records
from protocol.formats.text import split_lines

# In the prompt's order, with the characters that each part is sure of.
SHARES = {
    IDENTITY: 200,
    SOUL: 500,
    USER: 300,
    FRIENDS: 300,
    MEMORY: 600,
    SELF: 600,
    "lessons": 2000,
    "daily": 600,
    "notes": 600,
    "journal": 600,
    "skills": 300,
    "changes": 2500,
    "caller": 300,
    "tools": 400,
    BOOT: 2000,
    BOOTSTRAP: 2000,
    "vault": 1000,
    "tasks": 2000,
}
# Parts that an agent has no use for in some project's folder, and those that OpenClaw has already.
PERSONALITY = (IDENTITY, SOUL, FRIENDS, SELF, BOOT, BOOTSTRAP, "skills")
LOADED = (IDENTITY, SOUL, USER, MEMORY, BOOT, BOOTSTRAP, "skills")
JOURNAL_ENTRIES = 5
JOURNAL_DAYS = 7
_BOOT_SUMMARY = re.compile(r"^## \d\d:\d\d — Boot\n- A session started on .*\n*", re.MULTILINE)


def context(
    call: Call,
    start: Annotated[bool, Meta(description="Add the boot steps and tasks to resume")] = False,
    caller: Annotated[str, Meta(description="Who you are talking to, and where")] = "",
) -> Reply:
    """Compose the memory that this agent lacks into one prompt."""
    shares, unwanted = _shares(call), _unwanted(call)

    def file(name: str, keep: Keep = "start", share: str = "") -> Part:
        text = "" if name in unwanted else text_of(call, name)
        return Part(name, text, shares[share or name], keep)

    daily = file(daily_path(call.today), "end", "daily")
    if "starts" in unwanted:
        daily = daily._replace(text=_BOOT_SUMMARY.sub("", daily.text))
    skills = [] if "skills" in unwanted else _skills(call)
    tools = [] if "tools" in unwanted else list(tools_in(call.caller.profile))
    parts = [
        file(IDENTITY),
        file(SOUL),
        file(USER, "newest entries"),
        file(FRIENDS),
        file(MEMORY, "newest entries"),
        file(SELF),
        Part("Lessons", "\n".join(lesson_rows(call)), shares["lessons"], "end"),
        daily,
        file(notes_path(call.today), "end", "notes"),
        Part("Recent journal", _journal(call), shares["journal"], "end"),
        Part("Skills", "\n".join(skills), shares["skills"]),
        Part("From other members", preview(call, shares["changes"]), shares["changes"]),
        Part("Caller", caller, shares["caller"]),
        Part("Tools", ", ".join(tools), shares["tools"]),
    ]
    if start:
        tasks, rows = open_tasks(call)
        parts += [
            file(BOOT),
            file(BOOTSTRAP),
            Part("Shared vault", about_the_vault(call), shares["vault"]),
            Part("Tasks to resume", "\n".join(rows) or "None.", shares["tasks"]),
        ]
        log_start(call, tasks)
    prompt, cuts = compose(parts, _tokens(call), call.tool_name("memory_read"))
    used = len(prompt.encode()) // BYTES_PER_TOKEN
    return Reply(prompt, {"prompt": prompt, "tokens": used, "cut": cuts})


def _unwanted(call: Call) -> set[str]:
    """What this caller has no use for. A connected agent has its own list of the tools."""
    unwanted = set() if call.caller.fit is ANY_AGENT else {"tools", "starts"}
    if not call.caller.works_in(call.agent.workspace):
        unwanted.update(PERSONALITY)
    elif call.caller.fit.loads_workspace:
        unwanted.update(LOADED)
    return unwanted


def _tokens(call: Call) -> int:
    if most := call.caller.fit.reply_chars:
        return min(call.config.context_tokens, most // BYTES_PER_TOKEN)
    return call.config.context_tokens


def _shares(call: Call) -> dict[str, int]:
    """The shares, with the owner's settings on top."""
    names = {name.casefold().removesuffix(".md"): name for name in SHARES}
    shares = dict(SHARES)
    for key, share in call.config.context_shares.items():
        if name := names.get(key.casefold().removesuffix(".md")):
            shares[name] = share
        else:
            call.warn(f"context_shares has no part {key!r}.{nearest(key, SHARES)}")
    return shares


def _journal(call: Call) -> str:
    """The last journal entries before today. Today's are in its daily file."""
    entries: list[str] = []
    for age in range(1, JOURNAL_DAYS + 1):
        if len(entries) < JOURNAL_ENTRIES:
            day = call.today - timedelta(days=age)
            entries = [*_entries(text_of(call, daily_path(day)), day), *entries]
    return "\n".join(entries[-JOURNAL_ENTRIES:])


def _entries(text: str, day: date) -> Iterator[str]:
    labels = ("event", "outcome", "importance", "tags")
    if "event" in text.lower():
        for record in read_records(split_lines(text.encode()), labels):
            if record.get("event"):
                fields = (f"{label}: {record.get(label)}" for label in labels if record.get(label))
                yield one_line(f"- {day} " + " | ".join(fields))


def _skills(call: Call) -> list[str]:
    """A line for each skill. One that is a link is listed by name, as links are not followed."""
    rows = []
    for path in sorted(call.agent.workspace.glob("skills/*/SKILL.md")):
        name = f"skills/{path.parent.name}/SKILL.md"
        is_link = path.resolve() != call.agent.workspace.resolve() / name
        text = "" if is_link else text_of(call, name)
        about = re.search(r"^description: *(.{1,200})", text, re.MULTILINE)
        rows.append(f"- {name}: {about[1]}" if about else f"- {name}")
    return rows
