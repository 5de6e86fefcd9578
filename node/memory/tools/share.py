"""The owner's way to copy one private lesson or note into the vault. It is not an agent's tool."""

import re
from collections.abc import Iterator

from node.memory.tools.call import Call, Reply, decoded, required
from node.memory.tools.lore import lore_write
from node.memory.tools.markdown import bullet, lines_of, one_line
from node.memory.tools.notes import find_note
from node.memory.workspace.inventory import private_files
from node.memory.workspace.layout import LESSONS
from node.memory.workspace.reading import inside, read_plain
from node.memory.workspace.refusal import RefusedError
from protocol.formats.daily import day_of
from protocol.formats.lessons import read_lessons
from protocol.formats.notes import read_notes

SHOWN = 10


def share(call: Call, words: str, to: str | None, *, dry_run: bool) -> Reply:
    """`words` is a note's id, or text that only one lesson or note holds."""
    folder, text = _choose(call, required("The text to look for", words))
    path, item = to or f"{folder}/{call.config.name}.md", "\n".join(bullet(text))
    present = decoded(read_plain(inside(call.agent.vault, path)) or b"")
    data = {"path": path, "text": item, "shared": False}
    if f"\n{item}\n" in "\n".join(["", *lines_of(present), ""]):
        return Reply(f"{path} has this already:\n{item}", data)
    if dry_run:
        return Reply(f"Would add to {path} in the vault:\n{item}", data)
    held = lore_write(call, path, item).data["held"]
    return Reply(f"Added to {path} in the vault:\n{item}", data | {"shared": True, "held": held})


def _choose(call: Call, words: str) -> tuple[str, str]:
    if re.fullmatch(r"\d{4}-\d\d-\d\d\.\d+", words):
        note = find_note(call, words)
        return "notes", f"{note.text} ({note.day})" if "\n" not in note.text else note.text
    wanted = one_line(words).casefold()
    found = {
        text: (f, label) for f, label, text in _all(call) if wanted in one_line(text).casefold()
    }
    if len(found) == 1:
        [(text, (folder, label))] = found.items()
        return (folder, text) if folder == "lessons" else _choose(call, label)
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
    for lesson in read_lessons(call.lines(LESSONS)):
        yield "lessons", "lesson", f"[{lesson.tag}] {lesson.text}" if lesson.tag else lesson.text
    for name in sorted(name for name, _ in private_files(call.agent.workspace, archive=False)):
        if name.endswith("-notes.md") and (day := day_of(name.removeprefix("memory/"), notes=True)):
            for note in read_notes(call.lines(name), day):
                yield "notes", note.id, note.text
