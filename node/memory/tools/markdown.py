"""Adding to a file's lines in its own style, and keeping every other byte."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from protocol.formats.text import BOM, body_start, heading_name, scan, splice, words

_MARK = re.compile("```|~~~|<!--|-->")  # no other line opens or closes a fence or comment


class Span(NamedTuple):
    heading: int
    level: int
    own_end: int  # after the last text before any subheading
    end: int  # after the last text of the section


def one_line(text: str) -> str:
    return " ".join(text.split())


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def lines_of(text: str) -> list[str]:
    """The lines of a text, without their endings or the blank lines around them."""
    return re.split(r"\r\n?|\n", text.lstrip(BOM).strip("\r\n").rstrip())


def closing(lines: Sequence[str]) -> list[str]:
    """The line that closes a fence or comment left open, which would swallow the next entry."""
    marked = (line for line in lines[body_start(lines) :] if _MARK.search(line))
    *_, following = scan([*marked, "text"])  # how would one more line be read?
    if following.fence:
        return [following.fence]
    return [] if following.text else ["-->"]  # a line inside a comment has no text


def bullet(text: str, before: str = "", after: str = "") -> list[str]:
    """One list item, with words around its first line. No further line can pass for another."""
    lines = lines_of(text)
    if lines[0].lstrip().startswith(("```", "~~~")):  # a fence needs its line to itself
        lines.insert(0, "")
    first = " ".join(filter(None, ("-", before, lines[0].strip(), after)))
    return [first, *(f"  {line}".rstrip() for line in (*lines[1:], *closing(lines)))]


def add_block(lines: list[str], block: Sequence[str], *, title: str = "", gap: bool = True) -> None:
    """Add at the end, after a blank line if `gap`. An empty file gets its title first."""
    if title and not any(line.strip(BOM).strip() for line in lines):
        lines.clear()
        splice(lines, 0, 0, [title, ""])
    blank = [""] if gap and lines and lines[-1].strip() else []
    splice(lines, len(lines), len(lines), [*closing(lines), *blank, *block])


def find_section(lines: Sequence[str], name: str) -> Span | None:
    headings = [line for line in scan(lines) if line.level]
    named = [h for h in headings if h.level > 1 and words(h.text) == words(name)]
    named += [h for h in headings if h.level > 1 and heading_name(h.text) == words(name)]
    return span_at(lines, named[0].start) if named else None


def span_at(lines: Sequence[str], start: int) -> Span:
    """The section whose heading is on this line."""
    heading, *later = (line for line in scan(lines) if line.level and line.start >= start)
    underlined = not lines[start].lstrip(BOM).lstrip().startswith("#")
    heading_end = start + 1 if underlined else start

    def text_end(level: int) -> int:
        end = next((line.start for line in later if line.level <= level), len(lines))
        while end > heading_end + 1 and lines[end - 1].strip() in ("", "---"):
            end -= 1
        return end

    return Span(heading_end, heading.level, text_end(6), text_end(heading.level))
