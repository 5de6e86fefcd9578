"""The notes of one day, memory/YYYY-MM-DD-notes.md: a list item for each, led by its time."""

import re
from collections.abc import Sequence
from datetime import date

from msgspec import Struct

from protocol.formats.text import BOM

_OPENING = re.compile(r"[-*+]\s+(?:\d\d?:\d\d(?:\s|$))?")


class Note(Struct):
    id: str  # such as 2026-03-01.2, for that day's second note
    day: date
    text: str


def notes_path(day: date) -> str:
    return f"memory/{day}-notes.md"


def read_notes(lines: Sequence[str], day: date) -> list[Note]:
    items: list[list[str]] = []
    within = False
    for line in (line.lstrip(BOM).rstrip() for line in lines):
        if opening := _OPENING.match(line):
            items.append([line[opening.end() :]])
            within = True
        elif line[:1].strip():  # text at the margin ends the item
            within = False
        elif within:
            items[-1].append(line.removeprefix("  "))
    return [Note(f"{day}.{n}", day, "\n".join(item).strip()) for n, item in enumerate(items, 1)]
