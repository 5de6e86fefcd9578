"""Tools that capture: notes, journal entries, lessons and predictions; and promotion."""

import re
from contextlib import suppress
from typing import Annotated, Literal

from msgspec import Meta

from node import client
from node.memory.tools.call import Call, Reply, Text, required
from node.memory.tools.markdown import Span, add_block, bullet, find_section, one_line, span_at
from node.memory.workspace.layout import LESSONS, PREDICTIONS
from node.memory.workspace.refusal import RefusedError
from protocol.errors import LoremeshError
from protocol.formats.claims import essence, statements
from protocol.formats.contradictions import contradictions
from protocol.formats.daily import daily_header, daily_path, day_of
from protocol.formats.lessons import read_lessons
from protocol.formats.memory import HEADINGS, read_memory
from protocol.formats.notes import Note, notes_path, read_notes
from protocol.formats.text import splice
from protocol.news import LESSONS_FOLDER
from protocol.workspace_limits import LABEL_CHARS

EVENT_CHARS = 500
Tag = Literal["preference", "correction", "pattern", "error", "workflow"]


def write_note(call: Call, content: Text) -> Reply:
    item = bullet(required("content", content), before=f"{call.now:%H:%M}")
    written: list[Note] = []

    def change(lines: list[str]) -> None:
        add_block(lines, item, title=f"# {call.today} — Notes", gap=False)
        written[:] = read_notes(lines, call.today)[-1:]

    name = call.write(notes_path(call.today), change)
    with suppress(LoremeshError):  # with the node stopped there is nobody to tell
        client.call(call.home, "announce", kind="note", text=content[:EVENT_CHARS])
    return Reply(f"Noted as {written[0].id} in {name}.", {"file": name, "note_id": written[0].id})


def write_journal(
    call: Call,
    event: Annotated[str, Meta(description="What happened")],
    outcome: Annotated[str, Meta(description="What came of it")] = "",
    importance: Annotated[float, Meta(description="From 0 to 1", ge=0, le=1)] = 0.5,
    tags: Annotated[tuple[str, ...], Meta(description="Topics")] = (),
) -> Reply:
    labels = ("-".join(tag.strip("# ").split()) for joined in tags for tag in joined.split(","))
    fields = {
        "Event": required("event", event),
        "Outcome": outcome,
        "Importance": f"{importance:g}",
        "Tags": " ".join(f"#{label}" for label in labels if label),
    }
    block = [f"## {call.now:%H:%M} — Journal"]
    block += [f"- **{label}:** {one_line(text)}" for label, text in fields.items() if text.strip()]
    title = daily_header(call.today)
    name = call.write(daily_path(call.today), lambda lines: add_block(lines, block, title=title))
    return Reply(f"Logged in {name}.", {"file": name})


def record_lesson(
    call: Call,
    tag: Annotated[Tag, Meta(description="Its kind")],
    content: Annotated[str, Meta(description="The lesson, in a sentence")],
    share: Annotated[bool, Meta(description="Also put it in the vault, for every member")] = False,
) -> Reply:
    """Add a lesson. One that is there already can still be shared."""
    text = one_line(required("content", content))
    entry = f"[{tag}] {text} ({call.today})"

    def change(lines: list[str]) -> None:
        nonlocal entry
        lessons = read_lessons(lines)
        said = essence(f"{text} ({call.today})")
        known = [old for old in lessons if old.tag == tag and essence(old.text) == said]
        if not known:
            add_block(lines, [entry], title="# Lessons", gap=not lessons)
        elif share:
            entry = f"[{tag}] {known[0].text}"  # with its own date, so that it is shared only once
        else:
            raise RefusedError("format", f"{LESSONS} has this lesson already.")

    name = call.write(LESSONS, change)
    reply = Reply(f"Recorded: {entry}", {"file": name, "entry": entry})
    if share:
        _share_lesson(call, entry, reply)
    return reply


def _share_lesson(call: Call, entry: str, reply: Reply) -> None:
    """Put a recorded lesson in the vault, and say in the reply how that went."""
    from node.memory.tools.own_notes import add_to_vault, own_note_in

    path = own_note_in(call, LESSONS_FOLDER)
    try:
        with call.recording("share") as sharing:
            shared = add_to_vault(sharing, path, entry).data
    except (LoremeshError, OSError) as error:
        call.warn(f"It was not shared: {error}")
        return
    reply.text += f"\nShared in {shared['path']}."
    reply.data["shared"] = shared["path"]
    for notice in shared.get("notices", ()):
        reply.add_notice(notice)


def record_prediction(
    call: Call,
    decision: Annotated[str, Meta(description="What you chose")],
    prediction: Annotated[str, Meta(description="What you expect to follow")],
    confidence: Annotated[Literal["High", "Medium", "Low"], Meta(description="How sure")],
    name: Annotated[str, Meta(description="A short name", max_length=LABEL_CHARS)] = "",
) -> Reply:
    decision = one_line(required("decision", decision))
    block = [
        f"### {call.today} — {one_line(name) or decision[:60].rstrip()}",
        f"**Decision:** {decision}",
        f"**Prediction:** {one_line(required('prediction', prediction))}",
        f"**Confidence:** {confidence}",
        *("**Outcome:**", "**Delta:**", "**Lesson:**"),
    ]
    call.write(PREDICTIONS, lambda lines: add_block(lines, block, title="# Predictions"))
    text = f"Recorded in {PREDICTIONS}. Fill in its outcome within 7 days, or it expires."
    return Reply(text, {"file": PREDICTIONS})


def promote_note(
    call: Call,
    note_id: Annotated[str, Meta(description="From write_note, such as 2026-03-01.2")] = "",
    content: Annotated[str, Meta(description="The fact to keep, if not the note's words")] = "",
    to: Annotated[Literal["MEMORY.md", "USER.md"], Meta(description="Where")] = "MEMORY.md",
    section: Annotated[
        Literal["stable", "recent", "active"], Meta(description="Of MEMORY.md")
    ] = "stable",
) -> Reply:
    note = find_note(call, note_id) if note_id else None
    if not (text := content.strip() or (note.text if note else "")):
        raise RefusedError("arguments", "Give a note_id, or the content to keep.")
    item = bullet(text, after=f"({note.day if note else call.today})")
    clashes: list[str] = []

    def change(lines: list[str]) -> None:
        # In a dated section, the same words on another day may be another event.
        lasting = to == "USER.md" or section == "stable"
        if _has_fact(call, lines, item, whatever_day=lasting):
            raise RefusedError("format", f"{to} has this fact already.")
        span = find_section(lines, "Facts") if to == "USER.md" else _section(call, lines, section)
        if span:
            gap = [] if lines[span.own_end - 1].startswith(("- ", "  ")) else [""]
            splice(lines, span.own_end, span.own_end, [*gap, *item])
            clashes[:] = _clashes(call, lines, span.own_end + len(gap))
        else:
            add_block(lines, ["## Facts", "", *item], title="# User")

    name = call.write(to, change)
    call.warnings += [f"{clash}. If both are true, nothing needs doing." for clash in clashes]
    return Reply(f"Kept in {to}.", {"file": name, "entry": "\n".join(item)})


def _has_fact(call: Call, lines: list[str], item: list[str], *, whatever_day: bool) -> bool:
    """Whether the item's words are there. Under a subheading they may be about something else."""
    return any(
        entry.topic in ("", "facts")
        and essence(entry.text) == essence(new.text)
        and (whatever_day or entry.day in (None, new.day))
        for new in read_memory(item, call.today).entries
        for entry in statements(read_memory(lines, call.today).entries)
    )


def _clashes(call: Call, lines: list[str], start: int) -> list[str]:
    """What the entry on this line may contradict, in words."""
    from node.memory.check.knowledge import describe_contradiction

    found = contradictions(read_memory(lines, call.today).entries)
    return [describe_contradiction(c) for c in found if start in (c.loser.start, c.winner.start)]


def find_note(call: Call, note_id: str) -> Note:
    match = re.fullmatch(r"([\d-]{10})\.\d+", note_id.strip())
    if match and (day := day_of(f"{match[1]}.md")):
        for note in read_notes(call.lines(notes_path(day)), day):
            if note.id == match[0]:
                return note
    raise RefusedError(
        "missing", f"There is no note {note_id!r}. An id is a day and a place in that day's notes."
    )


def _section(call: Call, lines: list[str], word: str) -> Span:
    name = next(name for name in HEADINGS if name.startswith(word))
    for section in read_memory(lines, call.today).sections:
        if section.name == name:
            return span_at(lines, section.start)
    raise RefusedError(
        "format",
        f"MEMORY.md has no section {HEADINGS[name]!r}. Add it: loremesh check --unsafe-fixes",
    )
