"""Lines, and the little of Markdown that the formats need.

A full parser would drop the bytes that a repair must keep, and takes longer to import than a hook
may run. For the same reason the records here are named tuples.
"""

import io
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

BOM = "\ufeff"
BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+")
_FENCE = re.compile(r"\s*(?:[-*+] +)?(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+|$)|(#{2,6})(?=[^#])")
_RULER = re.compile(r" {0,3}(?:={3,}|-{3,}|\*{3,}|_{3,})$")
_YAML_KEY = re.compile(r"[\w-]+:")
_LABEL = re.compile(r"[*_`]{0,2}([A-Za-z][A-Za-z_ -]{0,30}?)([*_`]{0,2}) ?[:：](?:\*\*|__)?\s*")


class Line(NamedTuple):
    start: int
    text: str  # without its ending or comments; a heading also without its marks
    level: int = 0  # of a heading
    fence: str = ""  # the marker of the code fence that is open after this line
    fenced: bool = False


def split_lines(data: bytes) -> list[str]:
    """Lines with their endings. `join_lines` gives the same bytes back, even if not UTF-8."""
    return io.StringIO(data.decode("utf-8", "surrogateescape"), newline="").readlines()


def legible_lines(data: bytes) -> list[str]:
    """Lines to show and not to write back: a byte that is not UTF-8 becomes U+FFFD."""
    return io.StringIO(data.decode(errors="replace"), newline="").readlines()


def join_lines(lines: Sequence[str]) -> bytes:
    return "".join(lines).encode("utf-8", "surrogateescape")


def splice(lines: list[str], start: int, end: int, new: Sequence[str]) -> None:
    """Put `new`, given without endings, in place of lines[start:end], in the file's own style."""
    first = lines[0] if lines else ""
    ending = first[len(first.rstrip("\r\n")) :] or "\n"
    added = [text + ending for text in new]
    if start == 0 and added and first.startswith(BOM):
        lines[0], added[0] = first[1:], BOM + added[0]
    if start and added and not lines[start - 1].endswith(("\r", "\n")):
        lines[start - 1] += ending
    lines[start:end] = added


def replace_value(lines: list[str], start: int, column: int, old: str, new: str) -> None:
    """Change the value of a `labelled` line."""
    line = lines[start]
    if line.startswith(BOM):
        column += len(BOM)
    at = max(line.find(old, column), column)
    gap = "" if line[at - 1].isspace() else " "
    lines[start] = line[:at] + gap + new + line[at:].removeprefix(old)


def body_start(lines: Sequence[str]) -> int:
    """The first line after any frontmatter."""
    if len(lines) > 1 and lines[0].lstrip(BOM).rstrip() == "---":
        for index in range(1, len(lines)):
            if lines[index].rstrip() in ("---", "..."):
                keyed = index == 1 or any(_YAML_KEY.match(line) for line in lines[1:index])
                return index + 1 if keyed else 0
    return 0


def scan(lines: Sequence[str]) -> Iterator[Line]:
    """The lines of the body. A fence that is never closed runs to the end, as in CommonMark."""
    fence, in_comment, after_blank = "", False, True
    for index in range(body_start(lines), len(lines)):
        text = lines[index].lstrip(BOM).rstrip()
        if fence:
            if text.lstrip().startswith(fence) and not text.lstrip().strip(fence[0]):
                fence = text = ""
            yield Line(index, text, 0, fence, True)
            continue
        if in_comment or "<!--" in text:
            text, in_comment = _without_comments(text, in_comment)
        if ("```" in text or "~~~" in text) and (opening := _FENCE.match(text)):
            fence = opening[1]
            yield Line(index, "", 0, fence, True)
        elif heading := _HEADING.match(text):
            yield Line(index, text[heading.end() :].rstrip("# "), len(heading[1] or heading[2]))
        elif _RULER.match(text):
            text = ""
            yield Line(index, text)
        else:
            yield Line(index, text, _underline(lines, index, text) if after_blank and text else 0)
        after_blank = not text


def _underline(lines: Sequence[str], index: int, text: str) -> int:
    below = lines[index + 1].rstrip() if index + 1 < len(lines) else ""
    if not _RULER.match(below) or BULLET.match(text) or text[0] in "[* \t":
        return 0
    return {"=": 1, "-": 2}.get(below[-1], 0)


def _without_comments(text: str, in_comment: bool) -> tuple[str, bool]:
    kept: list[str] = []
    at = 0
    while True:
        if in_comment:
            if (close := text.find("-->", at)) < 0:
                return "".join(kept).rstrip(), True
            at = close + 3
        opening = text.find("<!--", at)
        # Only a comment that starts its line may run on: elsewhere the mark is being quoted.
        if opening < 0 or (text.find("-->", opening) < 0 and text[:opening].strip()):
            return ("".join(kept) + text[at:]).rstrip(), False
        kept.append(text[at:opening])
        at, in_comment = opening + 2, True


def words(text: str) -> str:
    """The text without case, punctuation, markup or emoji."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def heading_name(text: str) -> str:
    """A heading's words, without its number or the remark after a bracket, colon or dash."""
    text = re.sub(r"^[\W\d_]+", "", re.sub(r":[a-z_]+:", "", text))
    return words(re.split(r"[(（\[:—–]| - ", text, maxsplit=1)[0])


def labelled(text: str) -> tuple[str, int] | None:
    """For `**Label:** value` in any of its spellings, the label and where the value starts."""
    bullet = BULLET.match(text)
    match = _LABEL.match(text, bullet.end() if bullet else len(text) - len(text.lstrip()))
    return (words(match[1]).replace(" ", "_"), match.end()) if match else None


def is_placeholder(text: str) -> bool:
    """Whether the text only says that there is nothing here yet."""
    return bool(
        re.fullmatch(
            r"(?:(?:there (?:are|is) )?(?:none|nothing|empty|n a|tbd|todo|no(?: \w+){0,2} "
            r"(?:tasks|entries|items|lessons|archives?))"
            r"(?: (?:yet|here|so far|right now|currently|at the moment|archived|recorded))*)?",
            words(text[:200]),
        )
    )
