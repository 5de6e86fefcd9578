""".learnings/lessons.md (§2.5)."""

import re
from collections.abc import Sequence

from msgspec import Struct

from protocol.formats.text import BULLET, is_placeholder, scan

TAGS = ("preference", "correction", "pattern", "error", "workflow")
_TAG = re.compile(
    r"[*_`]{0,2}\[[*_`]{0,2}([^\[\]]{2,40}?)[*_`]{0,2}\](?!\(\S*[/.#])[*_`]{0,2}:?\s*"
)
_ENDS_DATED = re.compile(r"\([^()]{0,20}\d{4}[^()]{0,20}\)\.?$")


class Lesson(Struct):
    start: int
    end: int
    tag: str  # in lower case; empty if it has none
    text: str  # with its date


def read_lessons(lines: Sequence[str]) -> list[Lesson]:
    """The lessons. Untagged prose at the top or under a heading only introduces them."""
    found: list[Lesson] = []
    legend: list[Lesson] = []
    introducing, margin = True, 0
    for start, text, level, _, fenced in scan(lines):
        if level:
            introducing = True
        if level or fenced or is_placeholder(text) or "YYYY-MM-DD" in text:
            continue
        bullet = BULLET.match(text)
        depth = len(text) - len(text.lstrip())
        text = text[bullet.end() if bullet else depth :]
        tag = _TAG.match(text)
        last = found[-1] if found and not introducing else None
        wrapped = last and last.end == start and not bullet and not _ENDS_DATED.search(last.text)
        if last and not tag and (depth > margin or wrapped) and len(last.text) < 10_000:
            last.text, last.end = f"{last.text} {text}", start + 1
        elif tag or last or (bullet and found) or _ENDS_DATED.search(text):
            name = tag[1].strip().lower() if tag else ""
            found.append(Lesson(start, start + 1, name, text[tag.end() if tag else 0 :]))
            introducing, margin = False, depth
        elif bullet:
            legend.append(Lesson(start, start + 1, "", text))
    return found or legend
