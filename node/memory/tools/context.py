"""The prompt that memory makes, and what an agent is handed when it starts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import Annotated

from msgspec import Meta

from node.memory.tools.budget import BYTES_PER_TOKEN, Part, compose
from node.memory.tools.call import Call, Reply, decoded
from node.memory.tools.markdown import add_block, one_line
from node.memory.tools.tasks import OPEN, by_urgency, summary
from node.memory.workspace.layout import TASKS
from node.memory.workspace.refusal import RefusedError
from node.memory.workspace.tool_table import BLOCK_END, BLOCK_START, tools_block, tools_in
from node.spelling import nearest
from protocol.formats.daily import daily_header, daily_path
from protocol.formats.notes import notes_path
from protocol.formats.records import read_records
from protocol.formats.tasks import Task, tasks_in
from protocol.formats.text import splice, split_lines

# In the prompt's order, with the characters that each part is sure of.
SHARES = {
    "IDENTITY.md": 200,
    "SOUL.md": 500,
    "USER.md": 300,
    "FRIENDS.md": 300,
    "MEMORY.md": 600,
    "SELF.md": 600,
    "daily": 600,
    "notes": 600,
    "journal": 600,
    "skills": 300,
    "caller": 300,
    "tools": 400,
    "BOOT.md": 2000,
    "BOOTSTRAP.md": 2000,
    "tasks": 2000,
}
JOURNAL_ENTRIES = 5
JOURNAL_DAYS = 7
HOOK_TOKENS = 2000  # agents cut a hook's output at about 10,000 characters
BOOT_MINUTES = 5  # a start hook and the agent's own first call are one start


def context(
    call: Call,
    start: Annotated[bool, Meta(description="Add the boot steps and tasks to resume")] = False,
    caller: Annotated[str, Meta(description="Who you are talking to, and where")] = "",
) -> Reply:
    shares = _shares(call)
    parts = [Part(name, _text(call, name), shares[name]) for name in list(SHARES)[:6]]
    for kind, name in (("daily", daily_path(call.today)), ("notes", notes_path(call.today))):
        parts.append(Part(name, _text(call, name), shares[kind], newest_last=True))
    parts += [
        Part("Recent journal", _journal(call), shares["journal"], newest_last=True),
        Part("Skills", "\n".join(_skills(call)), shares["skills"]),
        Part("Caller", caller, shares["caller"]),
        Part("Tools", ", ".join(tools_in(call.agent.profile)), shares["tools"]),
    ]
    return _reply([*parts, *(_boot(call, shares) if start else ())], call.config.context_tokens)


def handover(call: Call) -> Reply:
    """For a start hook. It holds nothing from the vault, so nothing that a peer wrote."""
    hint = "Your memory is in the loremesh tools. Call `context` for your identity and notes."
    return _reply([Part("Loremesh", hint, len(hint)), *_boot(call, _shares(call))], HOOK_TOKENS)


def _reply(parts: Sequence[Part], tokens: int) -> Reply:
    prompt, cuts = compose(parts, tokens)
    used = len(prompt.encode()) // BYTES_PER_TOKEN
    return Reply(prompt, {"prompt": prompt, "tokens": used, "cut": cuts})


def _shares(call: Call) -> dict[str, int]:
    names = {name.casefold().removesuffix(".md"): name for name in SHARES}
    shares = dict(SHARES)
    for key, share in call.config.context_shares.items():
        if name := names.get(key.casefold().removesuffix(".md")):
            shares[name] = share
        else:
            call.warnings.append(f"context_shares has no part {key!r}.{nearest(key, SHARES)}")
    return shares


def _text(call: Call, name: str) -> str:
    return decoded(_data(call, name)).replace("\r\n", "\n")


def _data(call: Call, name: str) -> bytes:
    """One file that cannot be read should not leave the agent with no memory at all."""
    try:
        return call.data(name)
    except (OSError, RefusedError) as error:
        if not call.agent.workspace.is_dir():
            raise
        call.warnings.append(f"Left out: {error}")
        return b""


def _journal(call: Call) -> str:
    """The last entries before today, whose own are in its daily file."""
    entries: list[str] = []
    for age in range(1, JOURNAL_DAYS + 1):
        if len(entries) < JOURNAL_ENTRIES:
            day = call.today - timedelta(days=age)
            entries[:0] = _entries(_text(call, daily_path(day)), day)
    return "\n".join(entries[-JOURNAL_ENTRIES:])


def _entries(text: str, day: date) -> Iterator[str]:
    labels = ("event", "outcome", "importance", "tags")
    if "event" in text.lower():
        for record in read_records(split_lines(text.encode()), labels):
            if record.get("event"):
                fields = (f"{label}: {record.get(label)}" for label in labels if record.get(label))
                yield one_line(f"- {day} " + " | ".join(fields))


def _skills(call: Call) -> Iterator[str]:
    for path in sorted(call.agent.workspace.glob("skills/*/SKILL.md")):
        if not (path.is_symlink() or path.parent.is_symlink()):
            name = f"skills/{path.parent.name}/SKILL.md"
            about = re.search(r"^description: *(.{1,200})", _text(call, name), re.MULTILINE)
            yield f"- {name}: {about[1]}" if about else f"- {name}"


def _boot(call: Call, shares: dict[str, int]) -> list[Part]:
    found = tasks_in(_data(call, TASKS))
    tasks = [task for task in by_urgency(found.tasks) if task.status in OPEN]
    rows = [summary(task) for task in tasks]
    rows += [f"{TASKS} also has tasks as prose; read it."] * bool(found.prose)
    parts = [Part(name, _text(call, name), shares[name]) for name in ("BOOT.md", "BOOTSTRAP.md")]
    try:
        _log_boot(call, tasks, first_run=bool(parts[1].text))
        _refresh_tools(call)
    except (OSError, RefusedError) as error:
        call.warnings.append(f"The start was not logged: {error}")
    return [*parts, Part("Tasks to resume", "\n".join(rows) or "None.", shares["tasks"])]


def _log_boot(call: Call, tasks: Sequence[Task], *, first_run: bool) -> None:
    counts = ", ".join(f"{n} {status}" for status, n in Counter(t.status for t in tasks).items())
    sentences = [f"A session started on {call.config.name}."]
    if tasks:
        sentences += [f"Tasks to resume: {counts}.", f"First in line is {tasks[0].id}."]
    else:
        sentences += [
            "There is no task to resume.",
            *["First-time setup is still open."] * first_run,
        ]
    moments = (call.now - timedelta(minutes=age) for age in range(BOOT_MINUTES))
    headings = [f"## {moment:%H:%M} — Boot" for moment in moments]

    def change(lines: list[str]) -> None:
        if not any(line.rstrip() in headings for line in lines):
            block = [headings[0], "- " + " ".join(sentences)]
            add_block(lines, block, title=daily_header(call.today))

    call.write(daily_path(call.today), change, free=True)


def _refresh_tools(call: Call) -> None:
    """Bring the table that we put in TOOLS.md up to this release's tools."""

    def change(lines: list[str]) -> None:
        bare = [line.strip() for line in lines]
        if BLOCK_START in bare and BLOCK_END in bare[(first := bare.index(BLOCK_START)) :]:
            splice(lines, first, bare.index(BLOCK_END, first) + 1, tools_block().split("\n"))

    text = _text(call, "TOOLS.md")
    if BLOCK_START in text and tools_block() not in text:
        call.write("TOOLS.md", change, free=True)
