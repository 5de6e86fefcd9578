"""Recognises copies of private files, whole or in part, by fingerprints of their lines."""

import json
import re
import string
from array import array
from collections.abc import Iterable, Set
from zlib import crc32

_FEWEST_LINES, _SHORTEST_LINE = 5, 10
_LOWER_CASE = bytes.maketrans(
    f"{string.ascii_uppercase}\r".encode(), f"{string.ascii_lowercase}\n".encode()
)
_MARKS = f"{string.punctuation} \t".encode()
_HEADING = re.compile(rb"^#{1,6} .*", re.MULTILINE)
_ESCAPES = re.compile(rb"\\(?:[nrt]|u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*)")
# What `cat -n`, `grep`, an agent's file reader or a numbered list puts before a line.
_PREFIX = re.compile(r"\n *(?:\d+(?:[\t:|]|→|[.)] )|[\w./-]+\.md:(?:\d+:)?|•)".encode())


def fingerprints(data: bytes) -> Iterable[int]:
    """A hash of each line, which quoting, indenting, letter case and line ends do not change.

    A line with a prefix or with JSON's escapes gives a second hash, without them.
    """
    bare = _PREFIX.sub(b"\n", b"\n" + _ESCAPES.sub(_unescaped, data))[1:]
    return map(crc32, _plain_lines(data if bare == data else b"\n".join([data, bare])))


def _unescaped(escape: re.Match[bytes]) -> bytes:
    text: str = json.loads(b'"' + escape[0] + b'"')
    return text.encode(errors="replace")


def distinctive(data: bytes) -> set[int]:
    """The fingerprints of all but headings and short lines, which ordinary notes share."""
    lines = _plain_lines(_HEADING.sub(b"", data))
    return {crc32(line) for line in lines if len(line) >= _SHORTEST_LINE}


def _plain_lines(data: bytes) -> list[bytes]:
    """Each line's letters and digits. A line break may be escaped, as in JSON."""
    return data.replace(b"\\n", b"\n").translate(_LOWER_CASE, _MARKS).split(b"\n")


class PrivateTexts:
    """What the private files hold or lately held: each version's blob and distinctive lines."""

    def __init__(self) -> None:
        self.versions: dict[str, array[int]] = {}  # by blob
        self.lines: set[int] = set()  # of them all
        self.copied: set[str] = set()  # the versions that were found in the vault

    def __contains__(self, blob: str) -> bool:
        return blob in self.versions

    def learn(self, blob: str, lines: Iterable[int]) -> None:
        if not self.versions.get(blob):
            self.versions[blob] = known = array("I", lines)
            self.lines.update(known)

    def was_copied(self, blob: str) -> None:
        """Record that a version is in the vault, so that no edit of the copy frees it."""
        self.copied.add(blob)

    def source_of(self, added: Set[int]) -> str | None:
        """A version half of whose lines are among these, if there is one.

        Fewer than five lines may be a quotation, unless the version has been copied before.
        """
        is_many = len(added) >= _FEWEST_LINES
        for blob in list(self.versions if is_many else self.copied):  # another thread may add
            lines = self.versions.get(blob, ())
            found = len(added & set(lines))
            fewest = 1 if blob in self.copied else _FEWEST_LINES
            if found >= fewest and 2 * found >= len(lines):
                return blob
        return None
