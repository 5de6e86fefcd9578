"""What the merge is given and what it returns."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, Protocol

import msgspec

from protocol.commits import Span

Order = tuple[tuple[int, ...], str, str]
ClashKind = Literal["overlap", "both-created", "edit-delete"]


class Unmergeable(Exception):
    """The file can only be taken whole: it is no text, say, or a version of it was erased."""


class MissingBlob(Exception):
    """The merge must wait for these blobs, which have not arrived."""


class Version(msgspec.Struct, frozen=True, gc=False):
    id: int
    order: Order  # the same on every node, with parents first
    parents: tuple[int, ...]
    trunk: int | None  # the `trunk` of its parents
    node: str
    saved: int
    blob: str
    size: int
    guessed: bool = False  # its parents are a guess, so it may repeat what it has not seen


class Past(Protocol):
    def version(self, id: int) -> Version: ...

    def operations(self, version: Version) -> Sequence[Span] | None:
        """None if it was saved in format 1, and no node has published any for it."""

    def derived(self, version: Version, operations: Sequence[Span]) -> None:
        """The merge had to work these out itself."""

    def chunks(self, version: Version, start: int = 0) -> Iterator[bytes]:
        """The bytes from `start` on. Raises MissingBlob, or Unmergeable if they were erased."""


class Side(msgspec.Struct, frozen=True):
    version: Version  # the one that wrote these lines, or removed them
    lines: tuple[bytes, ...] = ()  # without their endings


class Clash(msgspec.Struct, frozen=True):
    kind: ClashKind
    sides: tuple[Side, ...]  # the last one stands
    place: range | None = None  # its lines in the merged text; None if it is the whole file's
    key: tuple[str, ...] = ()  # in JSON, the keys and ids that lead to it


class Merged(msgspec.Struct, frozen=True):
    """The first `kept` bytes of `head`, and then `data`."""

    head: Version
    kept: int
    data: bytes = b""
    clashes: tuple[Clash, ...] = ()


def trunk(versions: Iterable[Version], past: Past) -> Version | None:
    """The newest version that every line of descent to these passes through.

    Nothing before it matters to their merge. Notes that were created apart have none.
    """
    waiting = {version.id: version for version in versions}
    while len(waiting) > 1:
        last = waiting.pop(max(waiting.values(), key=lambda version: version.order).id)
        if last.trunk is None:
            return None
        if last.trunk not in waiting:
            waiting[last.trunk] = past.version(last.trunk)
    return next(iter(waiting.values()), None)


def read(version: Version, past: Past) -> bytes:
    return b"".join(past.chunks(version))
