"""Finds what a file inherits from the one that it follows on this disk, also through a rename."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import msgspec

from protocol.commits import SECOND
from vault.folder.records import File
from vault.folder.tree import Folder
from vault.history.commits import History
from vault.history.edits import Note
from vault.store.index import encode
from vault.system.traits import Traits, traits_of

_FINE_TICK, _COARSE_TICK = SECOND // 500, 2 * SECOND  # Obsidian rounds to 1 ms, and FAT to 2 s


def mtime_for(note: Note, old: File | None) -> int:
    """The note's save time, or just after the old file's mtime if it would not be later.

    A merge has the time of its last save, which may be the one on this disk. Editors take a file
    whose mtime has not moved on for unchanged, and their next save would undo the merge.
    """
    if not old:
        return note.saved
    before = old.stamp.modified
    if note.saved < min(before, old.note.saved) - _COARSE_TICK:  # its author dated it back
        return note.saved
    is_coarse = before % (SECOND // 100) == 0
    tick = _COARSE_TICK if is_coarse and note.size == old.stamp.size else _FINE_TICK
    return max(note.saved, before + tick)


class _Kept(NamedTuple):
    traits: Traits
    folder_modes: list[int]


class Inheritance:
    """Traits are kept under a note's origin, which names it through its renames."""

    def __init__(self, history: History, folder: Folder) -> None:
        self._index, self._versions, self._folder = history.index, history.versions, folder

    def before_replacing(self, old: File, note: Note) -> None:
        """Remember a file's traits if its note is leaving this path, as it may come at another."""
        if (left := self._origins(old.note) - self._origins(note)) and (traits := self._read(old)):
            with suppress(OSError):
                kept = encode(_Kept(traits, self._folder.folder_modes(old.spelling)))
                for origin in left:
                    self._index.set_fact(f"traits of {origin}", kept)

    def traits_for(self, note: Note, old: File | None) -> Traits | None:
        """Those of the file that the note was last in on this disk, or else of the old file."""
        origins = self._origins(note)
        is_another_note = not old or origins.isdisjoint(self._origins(old.note))
        if is_another_note and (kept := self._kept(origins)):
            return kept.traits
        return self._read(old) if old else None

    def make_folders(self, new: Iterable[File]) -> None:
        """Make the folders of renamed files, with the modes of those that they came from."""
        for file in {file.spelling.rpartition("/")[0]: file for file in new}.values():
            if kept := self._kept(self._origins(file.note)):
                with suppress(OSError):  # to write the file will fail too, and say why
                    self._folder.make_folders(file.spelling, kept.folder_modes)

    def _kept(self, origins: set[str]) -> _Kept | None:
        for origin in sorted(origins):
            if kept := self._index.fact(f"traits of {origin}"):
                return msgspec.msgpack.decode(kept, type=_Kept)
        return None

    def _origins(self, note: Note) -> set[str]:
        return {edit.origin for edit in self._versions.get(note.heads) if edit.blob}

    def _read(self, file: File) -> Traits | None:
        with suppress(OSError):
            descriptor = self._folder.open(file.spelling)
            try:
                return traits_of(descriptor)
            finally:
                os.close(descriptor)
        return None
