"""The vault in a few numbers."""

import msgspec


class Summary(msgspec.Struct, frozen=True):
    path: str
    files: int = 0
    tree: str | None = None
    conflicts: int = 0
    held: int = 0
    pending: int = 0  # files waiting to be read or written
    awaited: int = 0  # blobs that current files wait for
    history_bytes: int = 0  # the room that the store and the index take
    erasures: list[str] = []  # the commits of those that no other follows
    erased_on: list[str] | None = None  # who has carried out every erasure, if there is any
    commits: int = 0
    awaits_peer: bool = False
    paused: str | None = None
    watch_trouble: str | None = None
    ignore_trouble: str | None = None
    unmerged: dict[str, str] = {}  # the notes whose merge failed, each with the fault
