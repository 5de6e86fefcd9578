"""The owner's way to copy one private lesson or note into the vault. It is not an agent's tool."""

import re
from collections.abc import Iterator

from node.memory.tools.call import Call, Reply, required
from node.memory.tools.markdown import one_line
from node.memory.tools.notes import find_note
from node.memory.tools.own_notes import add_to_vault, own_note_in
from node.memory.workspace.inventory import private_files
from node.memory.workspace.layout import LESSONS
from node.memory.workspace.refusal import RefusedError
from protocol.formats.daily import day_of
from protocol.formats.lessons import read_lessons
from protocol.formats.notes import read_notes
from protocol.news import LESSONS_FOLDER

SHOWN = 10


def share(call: Call, words: str, to: str | None, *, dry_run: bool) -> Reply:
    """Share the note with this id, or the one lesson or note that holds these words."""
    folder, text = _choose(call, required("The text to look for", words))
    return add_to_vault(call, to or own_note_in(call, folder), text, dry_run=dry_run)


def _choose(call: Call, words: str) -> tuple[str, str]:
    """The vault's folder for the entry that is meant, and its text."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d\.\d+", words):
        note = find_note(call, words)
        return "notes", f"{note.text} ({note.day})" if "\n" not in note.text else note.text
    wanted = one_line(words).casefold()
    found = {
        text: (folder, label)
        for folder, label, text in _all(call)
        if wanted in one_line(text).casefold()
    }
    if len(found) == 1:
        [(text, (folder, label))] = found.items()
        return (folder, text) if folder == LESSONS_FOLDER else _choose(call, label)
    if not found:
        raise RefusedError("missing", f"No lesson or note says {words!r}. Nothing was shared.")
    rows = [f"  {label}  {one_line(text)[:80]}" for text, (_, label) in found.items()]
    raise RefusedError(
        "ambiguous",
        "\n".join(
            [f"{len(rows)} entries say that. Give more words, or a note's id:", *rows[:SHOWN]]
        ),
    )


def _all(call: Call) -> Iterator[tuple[str, str, str]]:
    """Each lesson and note: its folder in the vault, its label in a list, and its text."""
    for lesson in read_lessons(call.lines(LESSONS)):
        yield (
            LESSONS_FOLDER,
            "lesson",
            f"[{lesson.tag}] {lesson.text}" if lesson.tag else lesson.text,
        )
    for name in sorted(name for name, _ in private_files(call.agent.workspace, archive=False)):
        if name.endswith("-notes.md") and (day := day_of(name.removeprefix("memory/"), notes=True)):
            for note in read_notes(call.lines(name), day):
                yield "notes", note.id, note.text
