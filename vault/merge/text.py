"""A version's bytes as lines, with its line endings and BOM set apart."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Sequence
from itertools import compress, count, groupby
from operator import ne

import msgspec

from protocol import limits
from vault.merge.versions import Unmergeable

HEADING = re.compile(rb"(#{1,6})[ \t]")
ITEM = re.compile(rb"[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]")
_BARE_LF_LINE = re.compile(rb"^(.*[^\r\n])\n", re.MULTILINE)
_CRLF_LINE = re.compile(rb"^(.+)\r\n", re.MULTILINE)


class Text(msgspec.Struct, frozen=True):
    lines: list[bytes]
    bom: bool = False
    crlf: bool = False  # most lines end in CRLF
    unended: bool = False  # the last line has no ending
    odd: frozenset[bytes] = frozenset()  # the lines that have the rarer ending


def count_lines(data: bytes) -> int:
    """Raises Unmergeable if it is no text, or too long a one."""
    endings = data.count(b"\n")
    if b"\0" in data or data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise Unmergeable
    if endings > limits.MERGE_LINES or (not endings and b"\r" in data):
        raise Unmergeable
    return endings + (data[-1:] not in b"\n" and data != BOM_UTF8)


def parse(data: bytes) -> Text:
    count_lines(data)
    flat, crlf, odd = data.removeprefix(BOM_UTF8), False, []
    if b"\r" in flat:
        crlf = 2 * flat.count(b"\r\n") > flat.count(b"\n")
        odd = (_BARE_LF_LINE if crlf else _CRLF_LINE).findall(flat)
        flat = flat.replace(b"\r\n", b"\n")
    lines = flat.split(b"\n")
    if not (unended := bool(lines[-1])):
        lines.pop()
    return Text(lines, data.startswith(BOM_UTF8), crlf, unended, frozenset(odd))


def render(lines: Sequence[bytes], heads: Sequence[Text], base: Callable[[], Text]) -> bytes:
    """Merged lines, in the form that the heads agree on or that one of them changed to."""

    def has(form: Callable[[Text], bool]) -> bool:
        return form(heads[0]) if len(set(map(form, heads))) == 1 else not form(base())

    crlf = has(lambda text: text.crlf)
    usual, rare = (b"\r\n", b"\n") if crlf else (b"\n", b"\r\n")
    if odd := {line for head in heads if head.crlf == crlf for line in head.odd}:
        data = b"".join(line + (rare if line in odd else usual) for line in lines)
    else:
        data = usual.join([*lines, b""])
    # With an ending, the next append cannot be glued to another writer's line.
    if lines and lines[-1] and all(head.unended for head in heads):
        data = data.removesuffix(rare if lines[-1] in odd else usual)
    return BOM_UTF8 + data if has(lambda text: text.bom) else data


def is_blank(line: bytes) -> bool:
    """Whether the line says nothing: white space, or a bullet that waits to be filled in."""
    return line.strip() in (b"", b"-", b"*", b">", b"- [ ]")


def common_start(left: Sequence[object], right: Sequence[object]) -> int:
    return next(compress(count(), map(ne, left, right)), min(len(left), len(right)))


def common_ends(left: Sequence[object], right: Sequence[object]) -> tuple[int, int]:
    """How many items they start with alike, and how many of the rest they end with alike."""
    start = common_start(left, right)
    return start, common_start(left[start:][::-1], right[start:][::-1])


def consecutive(numbers: Iterable[int]) -> list[range]:
    groups = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    return [range(run[0][1], run[-1][1] + 1) for run in (list(group) for _, group in groups)]
