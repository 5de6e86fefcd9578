"""A version's bytes as lines, with its endings, BOM and frontmatter set apart."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Sequence

import msgspec

from vault.merge import frontmatter
from vault.merge.work import Unmergeable

_BARE_LF_LINE = re.compile(rb"^(.*[^\r\n])\n", re.MULTILINE)
_CRLF_LINE = re.compile(rb"^(.+)\r\n", re.MULTILINE)


class Text(msgspec.Struct, frozen=True):
    front: frontmatter.Entries
    body: bytes  # every line ends in LF, here and in `front`
    bom: bool
    crlf: bool  # most lines ended in CRLF
    unended: bool  # the last line had no ending

    def flat(self) -> bytes:
        return b"".join((*self.front.values(), self.body)) if self.front else self.body

    def count(self, line: bytes) -> int:
        flat = self.flat()
        return flat.count(b"\n" + line + b"\n") + flat.startswith(line + b"\n")


def parse(data: bytes) -> Text:
    if b"\0" in data or data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise Unmergeable
    flat = data.removeprefix(BOM_UTF8)
    crlf = False
    if b"\r" in flat:
        if b"\n" not in flat:
            raise Unmergeable  # its lines end in CR alone, and would all read as one
        crlf = 2 * flat.count(b"\r\n") > flat.count(b"\n")
        flat = flat.replace(b"\r\n", b"\n")
    unended = flat[-1:] not in (b"", b"\n")
    front, body = frontmatter.split(flat + b"\n" if unended else flat)
    if (b"excalidraw-plugin", 0) in front:
        raise Unmergeable
    return Text(front, body, data.startswith(BOM_UTF8), crlf, unended)


def combine(front: frontmatter.Entries, body: bytes, left: Text, right: Text, base: Text) -> Text:
    """Merged lines in the form that the sides agree on, or that one of them changed to."""

    def changed(form: Callable[[Text], bool]) -> bool:
        return form(left) if form(right) == form(base) else form(right)

    # With an ending, the next append cannot be glued to another writer's line.
    unended = left.unended and right.unended and not body.endswith(b"\n\n")
    return Text(front, body, changed(lambda t: t.bom), changed(lambda t: t.crlf), unended)


def render(text: Text, sources: Sequence[tuple[bytes, Text]]) -> bytes:
    """The bytes of `text`. A line that had the rarer ending in a like source keeps it."""
    usual, rare = (b"\r\n", b"\n") if text.crlf else (b"\n", b"\r\n")
    odd: set[bytes] = set()
    for data, source in sources:
        if source.crlf == text.crlf and b"\r" in data:
            pattern = _BARE_LF_LINE if text.crlf else _CRLF_LINE
            odd.update(pattern.findall(data.removeprefix(BOM_UTF8)))
    flat = text.flat()
    if odd or text.crlf:
        flat = b"".join(line + (rare if line in odd else usual) for line in split_lines(flat))
    if text.unended:
        flat = flat.removesuffix(b"\n").removesuffix(b"\r")
    return BOM_UTF8 + flat if text.bom else flat


def split_lines(flat: bytes) -> list[bytes]:
    return flat.split(b"\n")[:-1]


def join_lines(lines: Sequence[bytes]) -> bytes:
    return b"\n".join((*lines, b""))


def is_blank(line: bytes) -> bool:
    """Whether the line says nothing: white space, or a bullet that waits to be filled in."""
    return line.strip() in (b"", b"-", b"*", b">", b"- [ ]")
