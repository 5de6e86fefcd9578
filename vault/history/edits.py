"""Edits, and the notes that they add up to."""

import hashlib
import zlib
from collections.abc import Sequence

import msgspec

from protocol import limits
from protocol.commits import Change, Conflict, EditRef

_LATEST = 2**62  # leaves room to count past any time


class Edit(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """One path's change in one commit."""

    id: int  # means nothing to another node
    commit: str
    path: str
    node: str
    blob: str | None
    size: int
    saved: int
    rank: int  # its save time, or just after its parents' if that is later
    parents: tuple[int, ...]
    origin: str  # names the note through its renames
    moves: str  # a step for each rename since the origin
    placer: str  # the node that gave it this path; empty once a person has accepted the path
    conflicts: tuple[Conflict, ...]
    moved: bool
    joined: bool

    @property
    def ref(self) -> EditRef:
        return self.commit, self.path

    @property
    def order(self) -> tuple[int, str, str]:
        """The same on every node, with parents first."""
        return self.rank, self.commit, self.path


class Note(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What a path holds, given its heads."""

    path: str
    blob: str | None = None
    size: int = 0
    saved: int = 0
    heads: tuple[int, ...] = ()
    conflicts: tuple[Conflict, ...] = ()


def is_attachment(path: str, size: int) -> bool:
    """Attachments are committed on a branch of their own, so that notes never wait for them."""
    return size > (limits.MERGE_BYTES if path.endswith(".md") else 64 * limits.KIB)


def _step(path: str) -> str:
    return f"{zlib.crc32(path.encode()):08x}"


def sources(edits: Sequence[Edit]) -> list[Edit]:
    """Those that give a note its bytes: no deletions, and no joiner's file beside the mesh's."""
    live = [edit for edit in edits if edit.blob]
    return [edit for edit in live if not edit.joined] or live


def derive(edit_id: int, commit: str, node: str, change: Change, parents: Sequence[Edit]) -> Edit:
    path = change.path
    accepted = any(conflict.kind == "path" for conflict in change.resolves)
    if accepted or not (before := sources(parents)):
        # A node that is put back from a backup may commit a new note again: it is the same note.
        birth = commit if parents else f"{node} {change.blob}"
        origin = hashlib.sha256(f"{birth} {path}".encode()).hexdigest()[:20]
        moves, placer = "", "" if accepted else node
    else:
        last = max(before, key=lambda edit: (edit.path == path, len(edit.moves), edit.order))
        origin, moves, placer = last.origin, last.moves, last.placer
        if last.path != path:
            moves, placer = moves + _step(path), node
    rank = max([min(change.saved, _LATEST), *(parent.rank + 1 for parent in parents)])
    return Edit(
        id=edit_id,
        commit=commit,
        path=path,
        node=node,
        blob=change.blob,
        size=change.size,
        saved=change.saved,
        rank=rank,
        parents=tuple(parent.id for parent in parents),
        origin=origin,
        moves=moves,
        placer=placer,
        conflicts=change.conflicts,
        moved=change.moved,
        joined=change.joined,
    )
