"""Decides whether a file may leave this machine. Capture and the agent's tools both ask here."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Set
from typing import NamedTuple

from protocol.limits import KIB
from vault.guards.copies import PrivateTexts, fingerprints
from vault.guards.secrets import Sighting, private_name, sightings

_OVERLAP = 4 * KIB  # of one chunk with the next, for what lies across their border
_NEAR = 100  # bytes around a change, in which a wrapped phrase may start or end
_SIGHTINGS_NAMED = 3
_IN_NO_TEXT = bytes([*range(7), *range(14, 27), *range(28, 32)])
# Each byte as its kind: in no text, the start of a line break (which JSON escapes), or any other.
_KINDS = bytes(0 if b in _IN_NO_TEXT else ord("/" if b in b"\n\r\\" else "x") for b in range(256))
_WHOLE_LINES = re.compile(rb"/[^\0]{10,}/[^\0]*")


class Screened(NamedTuple):
    """What a file's bytes hold that may be private."""

    credentials: dict[bytes, Sighting]  # never show the keys
    private_lines: set[int]


class Shared(NamedTuple):
    """The version of the same note that the mesh has."""

    path: str
    blob: str
    read: Callable[[], Iterable[bytes]]


def screen(chunks: Iterable[bytes], private_lines: Set[int]) -> Screened:
    """Search a text, in order and in bounded memory."""
    found, lines_before, text = Screened({}, set()), 0, b""
    for chunk in chunks:
        lines_before += text.count(b"\n", 0, max(len(text) - _OVERLAP, 0))
        text = text[-_OVERLAP:] + chunk
        for secret, (line, kind) in sightings(text).items():
            found.credentials.setdefault(secret, Sighting(lines_before + line, kind))
        if private_lines:
            lines = fingerprints(_text_in(text) if b"\0" in text else text)
            found.private_lines.update(filter(private_lines.__contains__, lines))
    return found


def _text_in(binary: bytes) -> bytes:
    """The stretches that hold a whole line of text. An archive has many, and an image few."""
    data = b"\n%b\n" % binary
    stretches = _WHOLE_LINES.finditer(data.translate(_KINDS))
    return b"\n".join(data[stretch.start() : stretch.end()] for stretch in stretches)


def may_add_lines(old: bytes, new: bytes, private_lines: Set[int]) -> bool:
    """Whether a private line or phrase lies where two texts differ. It is the quick first test."""
    start = _common_start(old, new)
    end = len(new) - _common_start(old[start:][::-1], new[start:][::-1])
    start, end = new.rfind(b"\n", 0, max(start - _NEAR, 0)) + 1, new.find(b"\n", end + _NEAR)
    changed = new[start:] if end < 0 else new[start:end]
    return b"\0" in changed or not private_lines.isdisjoint(fingerprints(changed))


def _common_start(one: bytes, other: bytes) -> int:
    """How many bytes two texts start with in common, to within `_NEAR`."""
    ends = range(_NEAR, min(len(one), len(other)) + 1, _NEAR)
    return _NEAR * bisect_left(ends, True, key=lambda end: not other.startswith(one[:end]))


def past_common_start(
    chunks: Iterator[bytes], read_shared: Callable[[int, int], bytes]
) -> Iterator[bytes]:
    """A text from a little before it first differs from one that the mesh has."""
    before, offset = b"", 0
    for chunk in chunks:
        if chunk != (shared := read_shared(offset, len(chunk))):
            same = len(shared) if chunk.startswith(shared) else 0
            yield (before + chunk[:same])[-_OVERLAP:] + chunk[same:]
            yield from chunks
        before, offset = chunk, offset + len(chunk)


def why_private(
    path: str, blob: str, found: Screened, private: PrivateTexts, shared: Shared | None
) -> str | None:
    """Why a file must stay here, as a clause. What the mesh already has is not held again."""
    if blob in private and not (shared and shared.blob == blob):
        private.was_copied(blob)
        return "it is a copy of, or a link to, a private file of the workspace"
    before, source = Screened({}, set()), private.source_of(found.private_lines)
    if shared and (found.credentials or source):
        before = screen(shared.read(), private.lines)
        source = private.source_of(found.private_lines, before.private_lines)
    if source:
        private.was_copied(source)
        return "it holds much of a private file of the workspace"
    if private_name(path) and not (shared and shared.path == path):
        return "it has the name of a private memory file or of an environment file"
    if added := [at for key, at in found.credentials.items() if key not in before.credentials]:
        return f"it holds a credential: {_list(sorted(added))}"
    return None


def _list(found: list[Sighting]) -> str:
    named = [f"{kind} on line {line}" for line, kind in found[:_SIGHTINGS_NAMED]]
    if more := len(found) - len(named):
        named.append(f"and {more} more")
    return ", ".join(named)
