"""Follows one note through its renames, and through being deleted and restored.

A path is no note: `Untitled.md` is the first name of many.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from vault.history.commits import History
from vault.history.edits import Edit
from vault.history.stood import Fork


class Lineage(NamedTuple):
    edits: list[Edit]  # in order of arrival
    places: list[str]  # where the note is now: nowhere if it is deleted, twice if it forked

    @property
    def origins(self) -> set[str]:
        return {edit.origin for edit in self.edits}

    def path(self, asked: str) -> str:
        """The note's name now, or its last."""
        if self.places:
            return asked if asked in self.places else self.places[0]
        return next((edit.path for edit in reversed(self.edits) if not edit.moved), asked)


def lineage_at(history: History, path: str) -> Lineage:
    """Of the note at a path or, with none there, of the last one to leave it."""
    note = history.notes.get(path)
    heads = [head for head in history.versions.get(note.heads) if head.blob]
    return lineage_of(history, heads or history.versions.latest(path, 1))


def lineage_of(history: History, known: Iterable[Edit]) -> Lineage:
    edits: dict[int, Edit] = {}
    origins: set[str] = set()
    while new := {edit.origin for edit in known} - origins:
        origins |= new
        found = history.versions.of_notes(new)
        edits.update((edit.id, edit) for edit in found)
        followed = {parent for edit in edits.values() for parent in edit.parents}
        known = [
            *(parent for edit in found for parent in _earlier(history, edit, edits)),
            *(child for end in found if end.id not in followed for child in _later(history, end)),
        ]
    return Lineage([edits[key] for key in sorted(edits)], history.heads.places(origins))


def _continues(child: Edit, parent: Edit) -> bool:
    """A file saved where one was deleted is another note. A restored one is the same."""
    return bool(parent.blob) or child.cause != "save"


def _earlier(history: History, edit: Edit, known: dict[int, Edit]) -> list[Edit]:
    strangers = [parent for parent in edit.parents if parent not in known]
    return [parent for parent in history.versions.get(strangers) if _continues(edit, parent)]


def _later(history: History, end: Edit) -> Iterator[Edit]:
    for edit in history.versions.after(end):
        if end.id in edit.parents + edit.replaced:
            if end.id in edit.parents and _continues(edit, end):
                yield edit
            return


def merges_in(history: History, lineage: Lineage) -> list[Sequence[Edit]]:
    """The edits behind each merged text: those that stood here, and those that were saved on."""
    by_id = {edit.id: edit for edit in lineage.edits}
    # An upgrade's edit is itself the text that an older merge gave.
    on_forks = (edit for edit in lineage.edits if edit.sources[1:] and edit.cause != "upgrade")
    saved_on = (tuple(sorted(edit.sources)) for edit in on_forks)
    forks: dict[Fork, str | None] = dict.fromkeys(saved_on)
    forks |= history.heads.stood.of_notes(lineage.origins)
    found: list[Sequence[Edit]] = []
    for fork, blob in forks.items():
        heads = [by_id[head] for head in fork if head in by_id]
        blobs = {head.blob for head in heads}
        if len(heads) == len(fork) and len(blobs) > 1 and blob not in blobs:
            found.append(heads)
    return found
