"""Cuts a note into passages, which are ranked, and a passage into lines, which are quoted."""

from collections.abc import Iterator

from node.memory.search.tokens import tokens

HEADING = "## "  # the token that opens a heading's line; no text gives it
PASSAGE_CHARS = 12_000
LINE_CHARS = 400  # a longer line counts as several, so that a snippet can quote a part of it
_HEADINGS = ("# ", "## ", "### ", "#### ", "title: ")


def passages_of(text: str) -> Iterator[tuple[int, str]]:
    """Each passage, after the number of its first line. An empty note has one too."""
    number = 1
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    for passage in _cut(text, PASSAGE_CHARS, ("\n\n", "\n", " ")):
        yield number, passage
        number += passage.count("\n")


def lines_of(passage: str) -> list[tuple[int, str]]:
    """Each line that is not blank, after the number of line breaks before it."""
    lines = []
    for number, line in enumerate(passage.split("\n")):
        if len(line) > LINE_CHARS:
            lines += [(number, part) for part in _cut(line, LINE_CHARS, (". ", "。", " "))]
        elif line.strip():
            lines.append((number, line))
    return lines


def body_of(passage: str) -> str:
    """The tokens of each of the passage's lines, with line breaks between."""
    lines = (line for _, line in lines_of(passage))
    return "\n".join(
        [HEADING + tokens(line) if line.startswith(_HEADINGS) else tokens(line) for line in lines]
    )


def headings_in(body: str) -> str:
    return "".join(line for line in body.split("\n") if line.startswith(HEADING))


def _cut(text: str, most: int, gaps: tuple[str, ...]) -> Iterator[str]:
    """Pieces of at most `most` characters. Each ends at the first kind of gap in its last half."""
    start = 0
    while len(text) - start > most:
        end = start + most
        for gap in gaps:
            if (at := text.rfind(gap, start + most // 2, end)) >= 0:
                end = at + len(gap)
                break
        yield text[start:end]
        start = end
    yield text[start:]
