"""Decides what each path holds, from the heads alone. The rows of the conflict table."""

import hashlib
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from protocol import limits
from protocol.commits import Conflict, ConflictKind, EditRef
from vault.history.edits import Edit, Note, sources

Key = TypeVar("Key")
Content = tuple[str | None, int, list[Conflict]]  # a blob, its size, and what clashed


class Past(Protocol):
    def merge(self, path: str, heads: Sequence[Edit]) -> Content: ...
    def is_resolved(self, conflict: Conflict) -> bool: ...


def settle(heads: Sequence[Edit], is_folder: Callable[[str], bool], past: Past) -> list[Note]:
    """`heads` holds, with each head, all that share its note or (ignoring case) its path."""
    place, clashes = place_heads(heads, is_folder)
    at: dict[str, list[Edit]] = defaultdict(list)
    found: dict[str, list[Conflict]] = defaultdict(list)
    for head in heads:
        at[place[head.id]].append(head)
    for clash in clashes:
        for path in {place[head.id] for head in clash}:
            found[path].append(conflict_of("path", clash))
    return [_note(path, edits, found[path], past) for path, edits in at.items()]


def place_heads(
    heads: Sequence[Edit], is_folder: Callable[[str], bool]
) -> tuple[dict[int, str], list[list[Edit]]]:
    """Each head's path, and the groups of heads whose names clash."""
    live = sorted((head for head in heads if head.blob), key=lambda head: head.order)
    place = {head.id: head.path for head in heads}
    clashes: list[list[Edit]] = []
    # A deletion follows a rename as an edit does, so that the two are seen to clash.
    deletions = [head for head in heads if not head.blob and not head.moved]
    for sharing in _sharing(live + deletions, lambda head: head.origin):
        same_note = [head for head in sharing if head.blob]
        for head in sharing:
            if renamed := [other for other in same_note if other.moves.startswith(head.moves)]:
                place[head.id] = max(renamed, key=lambda edit: (len(edit.moves), edit.order)).path
        if len({place[head.id] for head in same_note}) > 1:
            clashes.append(same_note)
    for alike in _sharing(live, lambda head: place[head.id].casefold()):
        placers = {head.placer for head in alike}
        if len({place[head.id] for head in alike}) > 1 and len(placers) > 1 and all(placers):
            clashes.append(alike)
    for there in _sharing((head for head in live if not head.joined), lambda head: place[head.id]):
        for head in _intruders(there):
            place[head.id] = beside(place[head.id], head.birth)
            clashes.append([head])
    for head in live:
        if is_folder(place[head.id]):
            place[head.id] = beside(place[head.id])
            clashes.append([head])
    return place, clashes


def _intruders(there: list[Edit]) -> list[Edit]:
    """Of different notes at one name, only those that were created there merge.

    A note gives way to the one that replaced it, and one that was moved there gives way to others.
    """
    replaced = {origin for head in there for origin in head.displaced}
    kept = [head for head in there if head.origin not in replaced] or there
    births = {head.birth for head in kept}
    staying = births - {head.birth for head in kept if head.moves} or {min(births)}
    blobs = {head.blob for head in kept if head.birth in staying}
    other = {head.birth for head in there if head.birth not in staying and head.blob not in blobs}
    return [head for head in there if head.birth in other]


def beside(path: str, birth: str = "") -> str:
    """Where a file goes when a folder or another note has its name."""
    folder, name = posixpath.split(path)
    stem, extension = posixpath.splitext(name)
    mark = f" (file {hashlib.sha256((name + birth).encode()).hexdigest()[:4]}){extension[:16]}"
    room = min(limits.NAME_BYTES, limits.PATH_BYTES - len(folder.encode()) - 1) - len(mark.encode())
    return posixpath.join(folder, stem.encode()[: max(room, 0)].decode(errors="ignore") + mark)


def _sharing(heads: Iterable[Edit], key: Callable[[Edit], Key]) -> list[list[Edit]]:
    groups: dict[Key, list[Edit]] = defaultdict(list)
    for head in heads:
        groups[key(head)].append(head)
    return [group for group in groups.values() if len(group) > 1]


def conflict_of(kind: ConflictKind, edits: Iterable[Edit]) -> Conflict:
    return Conflict(kind, tuple(edit.ref for edit in sorted(edits, key=lambda edit: edit.order)))


def _note(path: str, heads: list[Edit], conflicts: list[Conflict], past: Past) -> Note:
    if len(heads) == 1 and not conflicts and not (only := heads[0]).conflicts:
        return Note(path, only.blob, only.size, only.saved, (only.id,))
    heads.sort(key=lambda head: head.order)
    conflicts = [conflict for head in heads for conflict in head.conflicts] + conflicts
    blob, size = None, 0
    if kept := sources([head for head in heads if not _is_overtaken(head, heads)]):
        blob, size, clashes = past.merge(path, kept)
        conflicts += clashes
        origins = {head.origin for head in kept}
        if deleted := [head for head in heads if not head.blob and head.origin in origins]:
            conflicts.append(conflict_of("edit-delete", deleted + kept))
        if joined := [head for head in heads if head.joined and head.blob not in (blob, None)]:
            conflicts.append(conflict_of("join", {*joined, *kept}))
    listed = _by_kind(conflict for conflict in conflicts if not past.is_resolved(conflict))
    saved = max(head.saved for head in kept or heads)
    return Note(path, blob, size, saved, tuple(head.id for head in heads), listed)


def _is_overtaken(head: Edit, heads: Sequence[Edit]) -> bool:
    """Whether it only restates, for an upgrade, versions that another node has deleted."""
    deletions = (other for other in heads if not other.blob)
    return head.cause == "upgrade" and any({*head.parents} <= {*d.parents} for d in deletions)


def _by_kind(conflicts: Iterable[Conflict]) -> tuple[Conflict, ...]:
    versions: dict[ConflictKind, dict[EditRef, None]] = defaultdict(dict)
    for conflict in conflicts:
        versions[conflict.kind].update(dict.fromkeys(conflict.versions))
    newest = slice(-limits.CONFLICT_VERSIONS, None)
    return tuple(Conflict(kind, tuple(versions[kind])[newest]) for kind in sorted(versions))
