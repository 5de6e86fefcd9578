"""A heading with `**Label:** value` lines under it: the shape of predictions and errors."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from protocol.formats.text import labelled, scan


class Value(Struct):
    start: int
    column: int  # where the value starts on that line
    text: str  # with any lines that continue it


class Record(Struct):
    start: int
    end: int  # after its last line of text
    heading: str
    level: int
    values: dict[str, Value]

    def get(self, label: str) -> str:
        return self.values[label].text if label in self.values else ""


def read_records(lines: Sequence[str], labels: Collection[str]) -> list[Record]:
    records: list[Record] = []
    value = None
    for start, text, level, _, fenced in scan(lines):
        if level:
            records.append(Record(start, start + 1, text, level, {}))
            value = None
        elif text and records:
            label = None if fenced else labelled(text)
            if label and (label[0] in labels or text.startswith("**")):
                value = Value(start, label[1], text[label[1] :])
                records[-1].values.setdefault(label[0], value)
            elif value and len(value.text) < 1000:
                value.text = f"{value.text}\n{text.strip()}".strip()
            if not fenced:
                records[-1].end = start + 1
    return records
