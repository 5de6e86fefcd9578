"""Facts that come up day after day, and that long-term memory does not hold yet."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from msgspec import Struct

from node.memory.workspace.layout import MEMORY, USER
from node.memory.workspace.reading import read_or_empty
from protocol.formats.claims import gist
from protocol.formats.daily import daily_path
from protocol.formats.dates import without_dates
from protocol.formats.memory import read_memory
from protocol.formats.notes import notes_path, read_notes
from protocol.formats.text import legible_lines

WITHIN_DAYS = 30
ON_DAYS = 3
MOST = 10
_ROUTINE = re.compile(r"A session started on |\*\*(?:Importance|Tags|Outcome):")


class Recurring(Struct, frozen=True):
    text: str  # its latest wording
    days: int


def recurring_facts(workspace: Path, today: date) -> list[Recurring]:
    """The facts noted on several days, the most frequent first. Case, markup and dates aside."""
    seen: dict[str, dict[date, str]] = {}
    for age in range(WITHIN_DAYS, -1, -1):
        day = today - timedelta(days=age)
        for text in _entries(workspace, day):
            said = gist(without_dates(text))
            if len(said.encode()) >= 12 and not _ROUTINE.match(text):
                seen.setdefault(said, {})[day] = " ".join(text.split())[:200]
    frequent = {said: days for said, days in seen.items() if len(days) >= ON_DAYS}
    if not frequent:
        return []
    kept = [line for name in (MEMORY, USER) for line in _lines(workspace / name)]
    known = f" {' '.join(gist(without_dates(line)) for line in kept)} "
    found = [Recurring(d[max(d)], len(d)) for s, d in frequent.items() if f" {s} " not in known]
    return sorted(found, key=lambda fact: -fact.days)[:MOST]


def _entries(workspace: Path, day: date) -> Iterator[str]:
    for note in read_notes(_lines(workspace / notes_path(day)), day):
        yield note.text
    for entry in read_memory(_lines(workspace / daily_path(day)), day).entries:
        yield re.sub(r"^\*\*Event:\*\* |^\d\d?:\d\d\W+", "", entry.text)


def _lines(path: Path) -> list[str]:
    return legible_lines(read_or_empty(path))
