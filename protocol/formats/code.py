"""The parts of a Markdown text that are quoted as code, found in linear time."""

import re
from collections.abc import Iterator

from protocol.formats.text import BOM, BULLET, legible_lines, scan

_TICKS = re.compile(r"(\\*+)(`+)|\\++")
_HTML_BLOCK = re.compile(r"\s*</?(?:div|p|pre|table|details|section|style|ul|ol|h\d)\b", re.I)


def code_in(text: str) -> Iterator[str]:
    """The lines in fences, and the spans in backticks."""
    lines = legible_lines(text.encode(errors="replace"))
    paragraph: list[str] = []
    margin: int | None = None  # of the fence that is open
    for line in scan(lines):
        if line.fenced or line.level or not line.text or BULLET.match(line.text):
            yield from _spans("\n".join(paragraph))
            paragraph = []
        if not line.fenced:
            paragraph.append(line.text)
        elif margin is None:
            margin = lines[line.start].lstrip(BOM).find(line.fence)
        elif not line.text[:margin].strip():  # one further left has ended the fence's list item
            yield line.text
        if not line.fence:
            margin = None
    yield from _spans("\n".join(paragraph))


def _spans(paragraph: str) -> Iterator[str]:
    """The code spans. A run of backticks is closed by the next run of the same length."""
    if "`" not in paragraph or _HTML_BLOCK.match(paragraph):
        return
    runs = [run for run in _TICKS.finditer(paragraph) if run[2]]
    later: dict[int, int] = {}
    closers: dict[int, int | None] = {}
    for number in reversed(range(len(runs))):
        escapes, ticks = map(len, runs[number].groups())
        closers[number] = later.get(ticks - escapes % 2)
        later[ticks] = number
    done = -1
    for number, run in enumerate(runs):
        if number > done and (closer := closers[number]):
            yield paragraph[run.end() : runs[closer].start(2)]
            done = closer
