"""Shares a prompt's room among its parts, and cuts each part to its room."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Literal, NamedTuple

from msgspec import Struct

from protocol.formats.dates import certain, find_dates

# Counting bytes, not characters, keeps the estimate fair for Chinese and Russian.
BYTES_PER_TOKEN = 4
FRAME_BYTES = 80  # a part's heading, and its mention among the cuts
LONG_LINE_CHARS = 400  # a longer line is cut in two rather than left out whole
_HEADING = re.compile(r"#{1,6} ")
_ENTRY = re.compile(r"^(?=\S)", re.MULTILINE)  # an entry goes on through indented and blank lines

Keep = Literal["start", "end", "newest entries"]
_LOST = {"start": "its end", "end": "oldest", "newest entries": "oldest"}


class Part(NamedTuple):
    name: str
    text: str
    share: int  # characters that it keeps whatever comes before it
    keep: Keep = "start"  # what stays when it is too long


class Cut(Struct):
    part: str
    kept: int
    total: int  # characters


def compose(
    parts: Sequence[Part], tokens: int, reader: str = "memory_read"
) -> tuple[str, list[Cut]]:
    """Join the parts into a prompt that ends with a list of what was cut.

    Each part gets its share, and what is left goes to the parts in their order.
    """
    parts = [part._replace(text=part.text.strip()) for part in parts if part.text.strip()]
    blocks, cuts, told = [], [], []
    for part, room in zip(parts, _rooms(parts, tokens), strict=True):
        if text := _fitted(part, room):
            blocks.append(f"=== {part.name} ===\n{text}")
        if len(text) < len(part.text):
            cuts.append(Cut(part.name, len(text), len(part.text)))
            told.append(f"{part.name} to {len(text)} of {len(part.text)} ({_LOST[part.keep]} cut)")
    if cuts:
        listed = "; ".join(told)
        blocks.append(f"=== Cut to fit ===\nIn characters: {listed}. {reader} has the rest.")
    return "\n\n".join(blocks), cuts


def _rooms(parts: Sequence[Part], tokens: int) -> list[int]:
    """The bytes that each part may take."""
    left = max(tokens * BYTES_PER_TOKEN - FRAME_BYTES * len(parts), 0)
    shares = [len(_edge(part, part.share).encode()) for part in parts]
    wholes = [len(part.text.encode()) for part in parts]
    rooms = [0] * len(parts)
    for wishes in (shares, wholes):
        for number, wish in enumerate(wishes):
            granted = min(wish - rooms[number], left)
            rooms[number] += granted
            left -= granted
    return rooms


def _edge(part: Part, count: int) -> str:
    """So many characters from the side that the part keeps."""
    if part.keep == "start":
        return part.text[:count]
    return part.text[max(len(part.text) - count, 0) :]


def _fitted(part: Part, room: int) -> str:
    """What stays of the part in so many bytes."""
    if len(part.text.encode()) <= room:
        return part.text
    if part.keep == "newest entries":
        text = _newest_entries(part.text, room)
        if len(text.encode()) > room / 2:  # if not, its entries are too long to keep whole
            return text
    data = _edge(part, room).encode()
    if part.keep == "start":
        text = data[:room].decode(errors="ignore")
        whole_lines = text.rpartition("\n")[0]
    else:
        text = data[max(len(data) - room, 0) :].decode(errors="ignore")
        whole_lines = text.partition("\n")[2]
    loses_little = len(whole_lines) >= max(part.share, len(text) - LONG_LINE_CHARS)
    return whole_lines if loses_little else text


def _newest_entries(text: str, room: int) -> str:
    """The newest entries that fit, in their order and under their headings.

    The sections take turns, so that a long one does not push a short one out.
    """
    entries = _ENTRY.split(text)[1:]
    sections: list[list[int]] = [[]]  # places in `entries`
    headings: list[list[int]] = [[]]  # those directly above each section
    for place, entry in enumerate(entries):
        if not _HEADING.match(entry):
            sections[-1].append(place)
        elif sections[-1]:
            sections.append([])
            headings.append([place])
        else:
            headings[-1].append(place)
    turns = [
        (turn, -place, above)
        for section, above in zip(sections, headings, strict=True)
        for turn, place in enumerate(_newest_first(section, entries))
    ]
    kept: set[int] = set()
    for _, from_end, above in sorted(turns):
        wanted = {-from_end, *above} - kept
        size = sum(len(entries[place].encode()) for place in wanted)
        if size <= room:
            kept |= wanted
            room -= size
    return "".join(entries[place] for place in sorted(kept)).rstrip()


def _newest_first(section: Sequence[int], entries: Sequence[str]) -> list[int]:
    """Order a section's entries by date. One without a date is as new as any above it."""
    today, newest_above = date.today(), date.min
    days = {}
    for place in section:
        own = max(certain(find_dates(entries[place], today)), default=newest_above)
        days[place] = min(own, today)  # a date that is yet to come says nothing of its age
        newest_above = max(newest_above, days[place])
    return sorted(section, key=lambda place: (days[place], place), reverse=True)
