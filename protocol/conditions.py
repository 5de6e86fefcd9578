"""What a node says of itself beside its report. It is all fixed words, so it names no file."""

from typing import Literal

from msgspec import Struct

from protocol.repairs import Repair

Pause = Literal["folder", "disk", "store", "other"]
PAUSES: dict[Pause, str] = {
    "folder": "its vault folder is missing or was replaced",
    "disk": "its disk is full",
    "store": "its store is damaged",
    "other": "it cannot read or write its vault",
}


class Condition(Struct, frozen=True, omit_defaults=True):
    paused: Pause | None = None
    declines: frozenset[Repair] = frozenset()  # the repairs that it will not make for a peer


USUAL = Condition()
