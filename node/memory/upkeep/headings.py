"""The fixes that only the owner may ask for: headings added to their files, with no text moved."""

import os
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from functools import partial
from pathlib import Path

from node.memory.workspace.layout import MEMORY, names_in
from node.memory.workspace.presence import find_state
from protocol.formats import memory, state
from protocol.formats.daily import daily_header, day_of, first_heading
from protocol.formats.dates import find_dates
from protocol.formats.text import body_start, scan, splice

Fix = Callable[[list[str]], None]


def heading_fixes(workspace: Path) -> Iterator[tuple[str, Fix]]:
    """Each file that may lack a heading, with the change that adds it if so."""
    fixes: dict[str, Fix] = {MEMORY: _memory_sections}
    if name := find_state(workspace):
        fixes[name] = _state_sections
    for name in names_in(workspace / "memory"):
        if day := day_of(name):
            fixes[f"memory/{name}"] = partial(_daily_header, day)
    return ((name, fix) for name, fix in fixes.items() if os.path.isfile(workspace / name))


def _memory_sections(lines: list[str]) -> None:
    def starts() -> dict[str, int]:
        sections = memory.read_memory(lines, date.today()).sections
        return {memory.HEADINGS[section.name]: section.start for section in reversed(sections)}

    _add_sections(lines, list(memory.HEADINGS.values()), starts)


def _state_sections(lines: list[str]) -> None:
    found = state.read_state(lines)
    if found.values and state.HEADINGS[0] not in found.sections:
        at = min(value.start for value in found.values.values())
        splice(lines, at, at, [f"## {state.HEADINGS[0]}"])
    _add_sections(lines, list(state.HEADINGS), lambda: state.read_state(lines).sections)


def _add_sections(
    lines: list[str], headings: list[str], starts: Callable[[], Mapping[str, int]]
) -> None:
    """Add each missing section just before the next or at the end, so it takes in no old text."""
    for position, heading in enumerate(headings):
        if heading in (found := starts()):
            continue
        before = lines[:]
        if later := [found[other] for other in headings[position:] if other in found]:
            splice(lines, min(later), min(later), [f"## {heading}", ""])
        else:
            scanned = list(scan(lines))
            open_fence = [scanned[-1].fence] if scanned and scanned[-1].fence else []
            gap = [""] if lines and lines[-1].strip() else []
            splice(lines, len(lines), len(lines), [*open_fence, *gap, f"## {heading}"])
        if heading not in starts():  # as inside a comment that never ends
            lines[:] = before


def _daily_header(day: date, lines: list[str]) -> None:
    heading = first_heading(lines)
    mentions = find_dates(heading.text, day) if heading else []
    # A title with another date may mean that the file's name is wrong, which only the owner knows.
    if any(day in mention.readings for mention in mentions) or (
        heading and heading.level == 1 and mentions
    ):
        return
    at = body_start(lines)
    splice(lines, at, at, [daily_header(day), *([""] if at < len(lines) else [])])
