"""The companion state (§2.6). A hook reads it after every tool call, so its imports stay light."""

from collections.abc import Sequence
from typing import NamedTuple

from protocol.formats.text import heading_name, labelled, replace_value, scan, splice, words

HEADINGS = ("Session Status", "Active Task", "Current State", "Crash Recovery")
STATUSES = ("active", "idle", "crashed", "inactive", "ended")  # other tools' words for idle last
_FIELDS = ("status", "started_at", "last_flush")
_BY_NAME = {heading.lower(): heading for heading in HEADINGS}


class Value(NamedTuple):
    start: int
    column: int
    text: str


class StateFile(NamedTuple):
    sections: dict[str, int]  # by heading
    values: dict[str, Value]
    active_task: list[tuple[int, str]]

    def get(self, field: str) -> str:
        return self.values[field].text if field in self.values else ""

    @property
    def status(self) -> str:
        return words(self.get("status").partition(" #")[0].partition("(")[0])

    @property
    def foreign(self) -> bool:
        return HEADINGS[0] not in self.sections and len(self.values) < len(_FIELDS)


def read_state(lines: Sequence[str]) -> StateFile:
    state = StateFile({}, {}, [])
    section = HEADINGS[0]
    for start, text, level, _, fenced in scan(lines):
        if level and (known := _BY_NAME.get(heading_name(text))):
            section = known
            if known == HEADINGS[0] and known not in state.sections:
                state.values.clear()
            state.sections.setdefault(known, start)
        elif level == 2 and state.sections:
            section = ""
        elif section == HEADINGS[1] and not fenced:
            state.active_task.append((start, text))
        elif section == HEADINGS[0] and (label := labelled(text)) and label[0] in _FIELDS:
            state.values.setdefault(label[0], Value(start, label[1], text[label[1] :]))
    return state


def set_values(lines: list[str], values: dict[str, str]) -> None:
    """Change or add fields of a state that is not foreign, and keep every other byte."""
    for field, new in values.items():
        state = read_state(lines)
        if old := state.values.get(field):
            replace_value(lines, old.start, old.column, old.text, new)
        else:
            last = max([state.sections[HEADINGS[0]], *(v.start for v in state.values.values())])
            splice(lines, last + 1, last + 1, [f"{field}: {new}"])
