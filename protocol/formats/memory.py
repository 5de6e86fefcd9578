"""MEMORY.md (§2.1): its four sections and their entries."""

import re
from collections.abc import Sequence
from datetime import date

from msgspec import Struct

from protocol.formats.dates import Mention, certain, find_dates, without_dates
from protocol.formats.text import BULLET, Line, heading_name, is_placeholder, scan, words

HEADINGS = {
    "active context": "Active Context (this week)",
    "recent": "Recent (this month)",
    "stable": "Stable (long-term preferences & facts)",
    "archive reference": "Archive Reference",
}
_NAMES = {words(heading): name for name, heading in HEADINGS.items()} | {n: n for n in HEADINGS}
_LABEL = re.compile(r"[^\w*]{0,4}\*\*[^*:：]{1,80}\*\*(?: \(.{1,80}\))?|.{1,80}[:：][*_]{0,2}")


class Section(Struct):
    name: str  # a key of HEADINGS
    start: int  # its heading
    end: int


class MemoryEntry(Struct):
    """A list item with all that is nested in it, or a paragraph."""

    start: int
    end: int
    text: str
    listed: bool
    section: str  # empty outside the four sections
    headings: str  # the other headings above it, and the label of its list
    topic: str  # the words of those, without dates
    mentions: list[Mention]  # its dates or, if it has none, those of the heading above it

    @property
    def day(self) -> date | None:
        return max(certain(self.mentions), default=None)


class MemoryFile(Struct):
    sections: list[Section]
    entries: list[MemoryEntry]
    open_fence: int | None  # where a fence opens that is never closed


def read_memory(lines: Sequence[str], today: date) -> MemoryFile:
    sections: list[Section] = []
    blocks: list[tuple[MemoryEntry, list[str]]] = []
    section: Section | None = None
    above: dict[int, str] = {}
    headings, topic, margin, fence = "", "", 0, None
    inherited: list[Mention] = []
    entry: MemoryEntry | None = None
    for line in scan(lines):
        fence = (line.start if fence is None else fence) if line.fence else None
        if line.level:
            entry = None
            above = {level: text for level, text in above.items() if level < line.level}
            name = _NAMES.get(heading_name(line.text)) if line.level <= 2 else None
            if section and line.level <= 2:
                section.end, section = line.start, None
            if name:
                above = {}
                section = Section(name, line.start, len(lines))
                sections.append(section)
            elif line.level > 1 or blocks:  # the file's title is no topic
                above[line.level] = line.text[:200]
            headings = " ".join(above.values())
            topic, inherited = words(without_dates(headings)), find_dates(headings, today)
        elif line.text and not line.fenced:
            bullet = BULLET.match(line.text)
            depth = len(line.text) - len(line.text.lstrip())
            nested = entry and entry.listed and depth > margin
            if not (bullet or nested) and _heads_a_list(line, lines):
                headings = " ".join([*above.values(), line.text])
                topic, inherited = words(without_dates(headings)), find_dates(headings, today)
                entry = None
                continue
            if not entry or not (nested or (entry.end == line.start and not bullet)):
                name = section.name if section else ""
                entry = MemoryEntry(
                    line.start, line.start, "", bool(bullet), name, headings, topic, inherited
                )
                blocks.append((entry, []))
                margin = depth
            blocks[-1][1].append(line.text[bullet.end() if bullet else depth :])
            entry.end = line.start + 1
    for entry, texts in blocks:
        entry.text = "\n".join(texts)
        entry.mentions = find_dates(entry.text, today) or entry.mentions
    return MemoryFile(sections, [e for e, _ in blocks if not is_placeholder(e.text)], fence)


def _heads_a_list(line: Line, lines: Sequence[str]) -> bool:
    """Whether the line stands for a heading: short, bold or ending in a colon, above a list."""
    following = "".join(lines[line.start + 1 : line.start + 4])
    return bool(_LABEL.fullmatch(line.text) and BULLET.match(following))
