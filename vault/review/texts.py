"""Reads a version as lines, and changes some of a text's lines and no other byte."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from protocol import limits
from vault.history.commits import History
from vault.history.edits import Edit, Note
from vault.history.recall import read
from vault.merge import Unmergeable, frontmatter, has_lines
from vault.merge.text import parse


class Splice(NamedTuple):
    """Take some lines out, and put others in before line `at`."""

    at: int
    removed: Sequence[int]
    added: Sequence[bytes]


def lines_in(data: bytes) -> list[bytes] | None:
    """Without their endings. None for what is no text."""
    with suppress(Unmergeable):
        return parse(data).lines
    return None


def lines_of(history: History, version: Note | Edit) -> list[bytes] | None:
    """None for what is large or no text. A deletion has no lines."""
    return lines_in(read(history, version)) if version.size <= limits.MERGE_BYTES else None


def can_splice(path: str, lines: Sequence[bytes]) -> bool:
    """False for a format in which lines of two versions may add up to an invalid file."""
    return has_lines(path, 1) and b"excalidraw-plugin" not in frontmatter.split(lines)


def spliced(data: bytes, splices: Iterable[Splice]) -> bytes:
    """New lines end as those they replace, or as most do. A BOM and an unended last line stay."""
    text, bom = parse(data), BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    ending = b"\r\n" if text.crlf else b"\n"
    whole = data.removeprefix(bom) + (ending if text.unended else b"")
    kept = [line + b"\n" for line in whole.split(b"\n")[:-1]] + [b""]
    before = [b""] * len(kept)
    for splice in splices:
        like = kept[splice.removed[0]] if splice.removed else ending
        own = b"\r\n" if like.endswith(b"\r\n") else b"\n"
        before[splice.at] += b"".join(line + own for line in splice.added)
        for number in splice.removed:
            kept[number] = b""
    result = b"".join(added + line for added, line in zip(before, kept, strict=True))
    if text.unended and (bare := result.removesuffix(b"\n").removesuffix(b"\r"))[-1:] != b"\n":
        result = bare
    return bom + result
