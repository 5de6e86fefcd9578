"""Edits, and the notes that they add up to."""

import hashlib
import zlib
from collections.abc import Sequence

import msgspec

from protocol.commits import Cause, Change, Commit, Conflict, EditRef
from vault.merge import Order, Version

_LATEST = 2**62  # leaves room to count past any time
_RANK_TIMES, _DISPLACED = 8, 16  # the most that an edit keeps of each


class Edit(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """One path's change in one commit."""

    id: int  # means nothing to another node
    commit: str
    path: str
    node: str
    blob: str | None
    size: int
    saved: int
    rank: int  # the latest save time in its ancestry
    parents: tuple[int, ...]
    origin: str  # names the note through its renames
    moves: str  # a step for each rename since the origin
    placer: str  # the node that gave it this path; empty once a person has accepted the path
    conflicts: tuple[Conflict, ...]
    moved: bool
    joined: bool
    after: tuple[int, ...] = ()  # the rest of its rank, if it was saved before that time
    sources: tuple[int, ...] = ()  # the parents that gave it bytes
    trunk: int | None = None  # of those
    replaced: tuple[int, ...] = ()
    displaced: tuple[str, ...] = ()  # the origins of the notes whose path it took
    cause: Cause = "save"
    record: int = 1  # its commit's record version
    birth: str = ""  # its first origin, which accepting a path does not change
    reopens: EditRef | None = None
    guessed: bool = False

    @property
    def ref(self) -> EditRef:
        return self.commit, self.path

    @property
    def order(self) -> Order:
        """The same on every node, with parents first."""
        return (self.rank, *self.after), self.commit, self.path

    @property
    def as_note(self) -> "Note":
        """What its path holds while it is the only head."""
        return Note(self.path, self.blob, self.size, self.saved, (self.id,), self.conflicts)

    @property
    def version(self) -> Version:
        """As the merge sees it."""
        content = self.blob or "", self.size, self.guessed
        return Version(
            self.id, self.order, self.sources, self.trunk, self.node, self.saved, *content
        )


class Note(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What a path holds, given its heads."""

    path: str
    blob: str | None = None
    size: int = 0
    saved: int = 0
    heads: tuple[int, ...] = ()
    conflicts: tuple[Conflict, ...] = ()


def _step(path: str) -> str:
    return f"{zlib.crc32(path.encode()):08x}"


def sources(edits: Sequence[Edit]) -> list[Edit]:
    """Those that give a note its bytes: no deletions, and no joiner's file beside the mesh's."""
    live = [edit for edit in edits if edit.blob]
    return [edit for edit in live if not edit.joined] or live


def rank(saved: int, parents: Sequence[Edit]) -> tuple[int, ...]:
    """The save time, after whichever times in the last parent's rank are not earlier.

    So a child follows its parents whatever its clock says, and the edits that follow one from a
    clock far ahead are still ordered by their own times.
    """
    saved = min(saved, _LATEST)
    later = [time for time in max((p.order[0] for p in parents), default=()) if time >= saved]
    return (*later, saved) if len(later) < _RANK_TIMES else (*later[:-1], later[-1] + 1)


def derive(
    edit_id: int,
    commit: Commit,
    change: Change,
    parents: Sequence[Edit],
    replaced: Sequence[Edit],
    trunk: int | None,
) -> Edit:
    path, node, before = change.path, commit.author or "", sources(parents)
    accepted = any(conflict.kind == "path" for conflict in change.resolves)
    last = max(before, key=lambda e: (e.path == path, len(e.moves), e.order), default=None)
    if accepted or not last:
        # A node that is put back from a backup may commit a new note again: it is the same note.
        first = node if commit.record.version > 1 else f"{node} {change.blob}"
        seed = commit.id if parents or change.anew else first
        origin = hashlib.sha256(f"{seed} {path}".encode()).hexdigest()[:20]
        moves, placer = "", "" if accepted else node
    else:
        origin, moves, placer = last.origin, last.moves, last.placer
        if last.path != path:
            moves, placer = moves + _step(path), node
    displaced = {origin for edit in before if edit.path == path for origin in edit.displaced}
    displaced |= {edit.origin for edit in replaced if edit.blob or edit.moved}
    listed = [Conflict("stale-save", (*change.lacks, (commit.id, path)))] if change.lacks else []
    if change.cause == "lost":
        listed.append(Conflict("lost", (*change.replaces, (commit.id, path))))
    # What a restored node found has an old mtime, but must follow the saves that it may repeat.
    time = commit.record.time if change.guessed else change.saved
    latest, *after = rank(time, [*parents, *replaced])
    return Edit(
        id=edit_id,
        commit=commit.id,
        path=path,
        node=node,
        blob=change.blob,
        size=change.size,
        saved=change.saved,
        rank=latest,
        parents=tuple(parent.id for parent in parents),
        origin=origin,
        moves=moves,
        placer=placer,
        conflicts=(*change.conflicts, *listed),
        moved=change.moved,
        joined=change.joined,
        after=tuple(after),
        sources=tuple(source.id for source in before),
        trunk=trunk,
        replaced=tuple(edit.id for edit in replaced),
        displaced=tuple(sorted(displaced - {origin})[-_DISPLACED:]),
        cause=change.cause,
        record=commit.record.version,
        birth=last.birth if last else origin,
        reopens=change.reopens,
        guessed=change.guessed,
    )
