"""Recognises copies of private files, whole or in part, by fingerprints of their lines.

Wrapping changes a line but leaves its phrases, the stretches between punctuation marks. So a line
is also known by its longest phrase.
"""

import html
import json
import re
import string
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from zlib import crc32

_FEWEST_LINES, _SHORTEST_LINE, _SHORTEST_PHRASE = 5, 10, 12
_LOWER_CASE = bytes.maketrans(
    f"{string.ascii_uppercase}\r".encode(), f"{string.ascii_lowercase}\n".encode()
)
_MARKS = f"{string.punctuation} \t".encode()
_HEADING = re.compile(rb"^#{1,6} .*", re.MULTILINE)
_ESCAPES = re.compile(rb"\\(?:[nrt]|u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*)")
# What `cat -n`, `grep`, an agent's file reader or a numbered list puts before a line.
_PREFIX = re.compile(r"\n *+(?:\d+(?:[\t:|]|→|[.)] )|[\w./-]++(?<=\.md):(?:\d+:)?|•)".encode())
_BLOCK_TAG = re.compile(rb"</?(?:br|p|li|div|tr|h[1-6])\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(rb"</?[a-zA-Z][^<>]*>")
_TO_PHRASES = bytes.maketrans(
    f"{string.ascii_uppercase}{string.punctuation}".encode(),
    f"{string.ascii_lowercase}{'.' * len(string.punctuation)}".encode(),
)
# A heading, an item's number or a blank line. Each also ends a phrase.
_BLOCK_START = re.compile(rb"\n(?![a-zA-Z])(?:#+ .{,99}(?=\n)| *+\d+[.)] |(?=\r?\n))")
_DIGITS_FIRST = re.compile(rb"\.\d+")  # in a phrase, they may be the end of a date or a time
_LABEL = re.compile(rb"^[^\n:]{1,60}:", re.MULTILINE)  # notes from one template share it
_THEN_PHRASES = 0  # parts a version's lines from its phrases; it is the hash of nothing


def fingerprints(data: bytes) -> Iterable[int]:
    """A hash of each line and phrase. Quoting, indenting, letter case and line ends change none.

    A line with a prefix, JSON's escapes or HTML gives a second hash, without them.
    """
    bare = _PREFIX.sub(b"\n", b"\n" + _ESCAPES.sub(_unescaped, data))[1:]
    if b"<" in bare and (b"</" in bare or b"<br" in bare):
        bare = _TAG.sub(b"", _BLOCK_TAG.sub(b"\n", bare))
        bare = html.unescape(bare.decode(errors="replace")).encode()
    lines = _plain_lines(data if bare == data else b"\n".join([data, bare]))
    return map(crc32, filter(None, lines + _phrases(data, without=b" \t\r\n")))


def _unescaped(escape: re.Match[bytes]) -> bytes:
    text: str = json.loads(b'"' + escape[0] + b'"')
    return text.encode(errors="replace")


def distinctive(data: bytes, public: Set[int] = frozenset()) -> list[int]:
    """The fingerprints of all but headings, short lines and `public` ones, which notes share."""
    data = b"\n".join(data.splitlines())
    plain = _plain_lines(_HEADING.sub(b"", data))
    lines = {crc32(line) for line in plain if len(line) >= _SHORTEST_LINE} - public
    own = {n for n, line in enumerate(data.splitlines()) if crc32(_plain_lines(line)[0]) in lines}
    phrases = {crc32(phrase) for number, phrase in _longest_phrases(data).items() if number in own}
    return [*lines, _THEN_PHRASES, *phrases] if lines else []


def _longest_phrases(data: bytes) -> dict[int, bytes]:
    """By the number of the line in which each starts. One that recurs marks no line."""
    found, number = [], 0
    for phrase in _phrases(_LABEL.sub(b".", data), without=b" \t"):
        start = number + len(phrase) - len(phrase.lstrip(b"\n"))
        number += phrase.count(b"\n")
        if len(phrase := phrase.replace(b"\n", b"").lstrip(b"0123456789")) >= _SHORTEST_PHRASE:
            found.append((start, phrase))
    counts = Counter(phrase for _, phrase in found)
    return {n: phrase for n, phrase in sorted(found, key=lambda f: len(f[1])) if counts[phrase] < 2}


def _phrases(data: bytes, *, without: bytes) -> list[bytes]:
    """The letters and digits between marks, over line breaks."""
    marked = _BLOCK_START.sub(b"\n.", b"\n" + _replace(data, b"\n>", b"\n"))[1:]
    plain = _replace(marked, "。".encode(), b".").translate(_TO_PHRASES, without)
    return _DIGITS_FIRST.sub(b".", b"." + plain).split(b".")


def _plain_lines(data: bytes) -> list[bytes]:
    """Each line's letters and digits. A line break may be escaped, as in JSON."""
    return _replace(data, b"\\n", b"\n").translate(_LOWER_CASE, _MARKS).split(b"\n")


def _replace(data: bytes, old: bytes, new: bytes) -> bytes:
    """`bytes.replace`, after a look for single bytes of `old`, which is far quicker."""
    return data.replace(old, new) if old[0] in data and old[-1] in data else data


class PrivateTexts:
    """What the private files hold or lately held: each version's blob and distinctive lines."""

    def __init__(self) -> None:
        self.versions: dict[str, array[int]] = {}  # by blob
        self.lines: set[int] = set()  # of them all
        self.copied: set[str] = set()  # the versions that were found in the vault
        self.shared: set[int] = set()  # lines that were shared on purpose, and so mark no file

    def __contains__(self, blob: str) -> bool:
        return blob in self.versions

    def learn(self, blob: str, lines: Iterable[int]) -> None:
        if not self.versions.get(blob):
            self.versions[blob] = known = array("I", lines)
            self.lines.update(known)

    def was_copied(self, blob: str) -> None:
        """Record that a version is in the vault, so that no edit of the copy frees it."""
        self.copied.add(blob)

    def source_of(self, found: Set[int], before: Set[int] = frozenset()) -> str | None:
        """A version half of whose lines a note now holds, if a save has brought it to that.

        `before` is what the note held. Lines that came a few at a time count, unless they had
        made up half of a version already: those were released, or the private file quotes them.
        """
        if not found - before:
            return None
        public = {line for _, lines in self._half_in(before) for line in lines}
        counted = found - public
        return next((blob for blob, held in self._half_in(counted) if held - before), None)

    def _half_in(self, found: Set[int]) -> Iterator[tuple[str, Set[int]]]:
        """Each version with half of its lines among these, whole or by phrase, and which those are.

        Fewer than five may be a quotation, unless the version has been copied before.
        """
        is_many = len(found) >= _FEWEST_LINES
        for blob in list(self.versions if is_many else self.copied):  # another thread may add
            fewest = 1 if blob in self.copied else _FEWEST_LINES
            lines, phrases = self._lines_and_phrases(self.versions.get(blob, ()))
            whole, in_part = found & lines, found & phrases
            if max(len(whole), len(in_part)) >= max(fewest, len(lines) / 2):
                yield blob, whole | in_part

    def _lines_and_phrases(self, version: Sequence[int]) -> tuple[set[int], set[int]]:
        end = version.index(_THEN_PHRASES) if _THEN_PHRASES in version else len(version)
        return set(version[:end]) - self.shared, set(version[end + 1 :]) - self.shared
