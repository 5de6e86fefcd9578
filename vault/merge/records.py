"""What the merge is given and what it returns."""

from typing import Literal

import msgspec


class Version(msgspec.Struct, frozen=True):
    parents: tuple[int, ...]  # indexes of the earlier versions that its bytes came from
    blob: str  # git blob id: equal ids mean equal bytes
    size: int
    author: str = ""  # the node that saved it, if that is known


class Clash(msgspec.Struct, frozen=True, order=True):
    kind: Literal["overlap", "both-created"]
    versions: tuple[int, ...]  # sorted; they hold the text that lost and the text that won


class Merged(msgspec.Struct, frozen=True):
    content: bytes | int  # the merged bytes, or the index of the version that is taken whole
    clashes: tuple[Clash, ...]
