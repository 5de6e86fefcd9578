"""Commits over what is about to be erased, so that no note needs an erased blob afterwards."""

from collections.abc import Collection, Iterable, Iterator, Set

from msgspec.structs import replace

from protocol import limits
from protocol.commits import Change, Conflict, EditRef, object_id
from vault.forget.search import without
from vault.history.author import Author
from vault.history.commits import History
from vault.history.edits import Edit, Note
from vault.history.merges import UnmergedError
from vault.history.settle import settle
from vault.merge import has_lines

_COMPARED_BYTES = 32 * limits.MIB  # of the newest versions, which a fork is likeliest to cross


def notes_with(history: History, blobs: Set[str]) -> list[Note]:
    """The present notes of which any of these blobs is a version."""
    origins = {edit.origin for edit in history.versions.with_blobs(blobs)}
    return list(map(history.notes.get, history.heads.places(origins)))


def as_far_as_merged(history: History, notes: Iterable[Note]) -> Iterator[Note]:
    """These notes. Of one that waits for bytes, the heads that are here, merged if they can be.

    What it waits for may be kept back by a member that in turn waits for this one's.
    """
    waiting = history.notes.waiting()
    for note in notes:
        if note.path not in waiting:
            yield note
            continue
        heads = history.heads.at(note.path)
        absent = history.objects.absent(head.blob for head in heads if head.blob)
        here = [head for head in heads if head.blob not in absent]
        try:
            yield from settle(here, lambda path: False, history.heads)
        except UnmergedError:
            yield from (head.as_note for head in here)


def commit_over(
    history: History,
    author: Author,
    notes: Iterable[Note],
    doomed: Set[str],
    texts: Collection[bytes],
) -> None:
    """Commit each note as it stands, less the texts, if its merge or its conflicts need that.

    A fork is merged from its ancestors, so it is settled for good while those can still be read.
    """
    for note in notes:
        blobs = {head.blob for head in history.versions.get(note.heads)} - {None}
        refs = dict.fromkeys(ref for conflict in note.conflicts for ref in conflict.versions)
        listed = [e for e in map(history.versions.find, refs) if e and e.blob in doomed]
        if not note.blob or not (len(blobs) > 1 or listed or note.blob in doomed):
            continue
        if history.objects.absent([note.blob]):
            continue
        # The side of a conflict that lost has words that are nowhere else.
        copies: dict[EditRef, Edit] = {}
        for edit in listed:
            side = replace(edit.as_note, path=note.path, conflicts=())
            copies[edit.ref] = _commit(history, author, side, texts)
        now = {ref: copy.ref for ref, copy in copies.items()}
        conflicts = tuple(
            Conflict(conflict.kind, tuple(now.get(ref, ref) for ref in conflict.versions))
            for conflict in note.conflicts
        )
        heads = tuple(copies.pop(head.ref, head).id for head in history.versions.get(note.heads))
        # The other copies are only ended: to build on one would take a merge from far back.
        ended = tuple(copy.ref for copy in copies.values())
        _commit(history, author, replace(note, heads=heads, conflicts=conflicts), texts, ended)


def publish_operations(history: History, author: Author, doomed: Set[str]) -> None:
    """Give operations to the edits of record version 1 that need these blobs to work them out."""
    versions, merges, room = history.versions, history.merges, _COMPARED_BYTES
    origins = {edit.origin for edit in versions.with_blobs(doomed) if edit.record == 1}
    has_any = False
    for edit in reversed(versions.of_notes(origins)):
        sources = versions.get(edit.sources)
        blobs = {each.blob or "" for each in (edit, *sources)}
        if edit.record > 1 or doomed.isdisjoint(blobs) or not has_lines(edit.path, edit.size):
            continue
        if (room := room - edit.size) < 0:
            break
        if versions.operations(edit) is None and not history.objects.absent(blobs):
            change = Change(edit.path, edit.blob, edit.size, parents=tuple(s.ref for s in sources))
            merges.derived(edit.version, merges.with_operations(change, {}).operations)
            has_any = True
    for derived in list(iter(merges.take_derived, ())) if has_any else ():
        author.sign("Give operations to old edits", derived=derived)


def _commit(
    history: History,
    author: Author,
    version: Note,
    texts: Collection[bytes],
    ended: tuple[EditRef, ...] = (),
) -> Edit:
    data = without(history.objects.read(version.blob or ""), texts)
    change = author.change(version, object_id("blob", data), len(data), version.saved, "erase")
    [committed] = author.commit([[replace(change, replaces=ended)]], {change.blob or "": data})
    return history.versions.get(committed.heads)[0]
