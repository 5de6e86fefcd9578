"""The table of holds: the files that wait for a person, or for their trouble to pass."""

import errno
import os
from typing import Literal

import msgspec

from vault.folder.tree import Stamp
from vault.store.index import Index, encode

HoldKind = Literal[
    "private", "late", "mass", "old-copy", "removed", "echo", "read-only",
    "database", "unsyncable", "unreadable", "unwritable"
]  # fmt: skip
ACCIDENTS: tuple[HoldKind, ...] = ("mass", "old-copy", "removed")
UNDONE_BY_RESTORE: tuple[HoldKind, ...] = (*ACCIDENTS, "read-only")
_EVICTED = "It is only in iCloud. In Finder, choose Keep Downloaded for the vault"


class Hold(msgspec.Struct, frozen=True):
    kind: HoldKind
    reason: str
    stamp: Stamp | None = None  # with `blob`, the content that is held
    blob: str | None = None

    @property
    def is_lasting(self) -> bool:
        """Whether it must outlast the index. The others are found again from their causes."""
        return bool(self.blob) or self == WAS_IGNORED


REMOVED = Hold("removed", "It was moved or deleted while a change to it was held.")
WAS_IGNORED = Hold(
    "private", "It was ignored under another name. To keep it here, add it to .loremeshignore."
)


def read_only(stamp: Stamp | None = None, blob: str | None = None) -> Hold:
    """The hold for a file that a read-only member has changed or, with no stamp, deleted."""
    act = "saved" if stamp else "deleted"
    return Hold(
        "read-only", f"It was {act} here, and this node is a read-only member.", stamp, blob
    )


def unreadable(error: OSError) -> Hold:
    cause = _EVICTED if error.errno == errno.EDEADLK else error.strerror
    return Hold("unreadable", f"It cannot be read: {cause}.")


def unsyncable(why: str) -> Hold:
    return Hold("unsyncable", f"It cannot sync, as {why}.")


class HoldTable:
    """Keeps holds over a restart, for `States`. The key is a spelling: a name may have no path."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def load(self) -> dict[str, Hold]:
        rows = self._index.execute("SELECT spelling, data FROM holds")
        return {os.fsdecode(key): msgspec.msgpack.decode(data, type=Hold) for key, data in rows}

    def put(self, spelling: str, hold: Hold) -> None:
        row = (os.fsencode(spelling), encode(hold))
        self._index.execute("REPLACE INTO holds VALUES (?, ?)", row)

    def remove(self, spelling: str) -> None:
        self._index.execute("DELETE FROM holds WHERE spelling = ?", [os.fsencode(spelling)])
