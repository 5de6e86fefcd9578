"""Finds out, from the folder and from history, what `decide` needs to know of a changed file."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Literal

import msgspec
from msgspec.structs import replace

from protocol.paths import folders_of, normal
from vault.capture.base import Base, Bases
from vault.capture.content import Content
from vault.capture.decide import Facts
from vault.capture.destructive import mass_hold
from vault.capture.preexisting import Preexisting
from vault.capture.privacy import Privacy
from vault.capture.reader import Read
from vault.capture.renames import Moves, Renames, may_have_moved_in
from vault.folder.erased import ErasedTexts
from vault.folder.holds import Hold, read_only
from vault.folder.records import File, Files
from vault.folder.states import Gone, Risky, States
from vault.folder.tree import Folder, Stamp
from vault.guards.accidents import EchoGuard, Harm, harm_of, is_backdated, keeps_every_line
from vault.history.author import Author
from vault.history.commits import History
from vault.history.edits import Note

_ERASED = "It has erased text, or comes from a version that was erased."
_OLD_COPY = "It is an old copy, by its date, and lacks newer work that the note had."


class Save(msgspec.Struct, frozen=True, gc=False):
    """A file's new content, and what it was made from."""

    spelling: str
    content: Content
    note: Note  # what history has at its path
    base: Base | None = None  # the version that it builds on
    source: File | None = None  # the file that it was renamed from
    over: File | None = None  # the file that had its name
    archive: File | None = None  # where that one was copied, before it was written over


@dataclass(kw_only=True)
class Examiner:
    history: History
    folder: Folder
    files: Files
    states: States
    preexisting: Preexisting
    privacy: Privacy
    renames: Renames
    bases: Bases
    echoes: EchoGuard
    erased: ErasedTexts
    author: Author

    def examine(self, read: Read, moves: Moves, taken: Container[str]) -> tuple[Save, Facts]:
        """The save that a file would make, and the facts. `taken` are this batch's paths."""
        spelling, content, path = read.spelling, read.content, normal(read.spelling)
        file, note = self.files.get(path), self.history.notes.get(path)
        if known := self._known_as(content, file, note):
            is_unstored = not read.is_stored and self._lacks_large(content)
            return Save(spelling, content, note), Facts(known_as=known, is_unstored=is_unstored)
        if not file and self.preexisting.awaits_peer:
            return Save(spelling, content, note), Facts(awaits_peer=True)
        save, source = Save(spelling, content, note, over=file), moves.sources.get(spelling)
        has_moved_on = bool(file and moves.has_moved_on(file, read, self.states.now))
        if file and not has_moved_on and self.renames.may_be_half_a_swap(read):
            return save, Facts(has_moved_on=True)
        if source and (file or not note.blob):
            save = replace(save, source=source)
            facts = Facts(harm="replaced" if file and not has_moved_on else None)
        elif has_moved_on or (file and may_have_moved_in(file, read, self.states.now)):
            return save, Facts(has_moved_on=True)
        elif file:
            save, facts = self._examine_edit(save, file)
        else:
            save = replace(save, base=self._base_of_a_new_file(content, note))
            facts = Facts(harm=None if content.stamp.size else "emptied")  # half of a save?
        came_from = earlier.note if (earlier := save.source or file) else None
        return save, replace(
            self.with_guards(facts, spelling, path, content, came_from),
            has_twin=path in taken,
            in_the_way=None if file else self._in_the_way(path),
            has_changed_again=not self._is_as_read(spelling, content),
            harm=None if read.unread.cleared == facts.harm else facts.harm,
            is_in_a_burst=bool(self.states.in_phase(Risky)),
            is_unstored=self.is_unstored(content) and not read.is_stored,
        )

    def _examine_edit(self, save: Save, file: File) -> tuple[Save, Facts]:
        content, before = save.content, self.history.text(file.note)
        if harm := self._harm(file.note, before, content):
            if not self.author.read_only and (archive := self.renames.archived_as(file, content)):
                return replace(save, archive=archive), Facts(has_moved_on=True)
            if accident := self._accident(file, content, harm):
                return replace(save, base=Base(file.note)), Facts(accident=accident, harm=harm)
        elif before and content.data and (old_copy := self._old_copy(file, content)):
            undoes_a_move_or_a_link = not keeps_every_line(before, content.data)
            if undoes_a_move_or_a_link:
                return replace(save, base=Base(file.note)), Facts(accident=old_copy)
        base = self.bases.of(content, file.note)
        if base.version != file.note:
            harm = self._harm(base.version, self.history.text(base.version), content)
        is_echo = bool(before and self._is_echo(file, before, content))
        return replace(save, base=base), Facts(harm=harm, is_echo=is_echo)

    def _base_of_a_new_file(self, content: Content, note: Note) -> Base | None:
        """None if history has a note there that never reached this disk."""
        if version := self.preexisting.base(note, content):
            return Base(version)
        if note.blob:
            return None
        return self.bases.of(content, note) if note.heads else Base(note)

    def with_guards(
        self, facts: Facts, spelling: str, path: str, content: Content, came_from: Note | None
    ) -> Facts:
        """Add whether these bytes are released, held already, private, or a read-only member's."""
        hold = self.states.holds.get(spelling)
        barred = read_only(content.stamp, content.blob) if self.author.read_only else None
        if self.states.is_released(spelling, content.blob):
            return replace(facts, is_released=True, read_only=barred)
        if hold and hold.blob == content.blob:
            return replace(facts, held=replace(hold, stamp=content.stamp))
        private = self.privacy.hold(path, content, came_from)
        if self._may_hold_erased(content, came_from):
            private = Hold("private", _ERASED, content.stamp, content.blob)
        return replace(facts, private=private, read_only=barred)

    def _may_hold_erased(self, content: Content, came_from: Note | None) -> bool:
        """Whether it is an erased version, was made from one, or brings an erased text back.

        One made from a version that is still being erased is committed, and then cleaned with it.
        """
        history, parent = self.history, came_from.blob if came_from else None
        erased = history.erasures.among(filter(None, [content.blob, parent]))
        if content.blob in erased or history.objects.absent(erased):
            return True
        found = self.erased.found_in([content.data]).keys() if content.data else content.erased
        if found and parent:
            return not found <= self.erased.found_in(history.objects.stream_if_here(parent)).keys()
        return bool(found)

    def is_unstored(self, content: Content) -> bool:
        return bool(content.checksum) and not self.history.objects.store.large.has(content.blob)

    def _lacks_large(self, content: Content) -> bool:
        if not content.checksum or self.history.erasures.among([content.blob]):
            return False
        return bool(self.history.objects.absent([content.blob]))

    def _known_as(self, content: Content, file: File | None, note: Note) -> Note | None:
        if file and file.note.blob == content.blob:
            return file.note
        if note.blob == content.blob:
            return note
        return None if file else self.preexisting.old_version(note.path, content.blob)

    def _in_the_way(self, path: str) -> Literal["waiting", "held"] | None:
        if not (gone := self.states.in_phase(Gone)):
            return None
        around = [*filter(None, map(self.files.get, folders_of(path))), *self.files.under(path)]
        holds = [self.states.held_as(file.spelling) for file in around if file.spelling in gone]
        if not holds:
            return None
        return "held" if "mass" in holds or "removed" in holds else "waiting"

    def _is_as_read(self, spelling: str, content: Content) -> bool:
        """Whether the file is still there, and unchanged if it is a hard link.

        A link's other name can be written after we read it and before we screened it.
        """
        try:
            status = self.folder.status(spelling)
        except OSError:
            return False
        return status is not None and (status.st_nlink == 1 or Stamp.of(status) == content.stamp)

    def _harm(self, version: Note, text: bytes | None, content: Content) -> Harm | None:
        harm = harm_of(text, content.data, is_old_version=False)
        if harm and self.history.heads.once_held(version.path, content.blob):
            return harm_of(text, content.data, is_old_version=True)
        return harm

    def _accident(self, file: File, content: Content, harm: Harm) -> Hold | None:
        """The hold for a harmful save that needs no others to be an accident."""
        if self.states.held_as(file.spelling) == "mass":
            return mass_hold(harm, content.stamp, content.blob)
        return self._old_copy(file, content)

    def _old_copy(self, file: File, content: Content) -> Hold | None:
        """The hold for a file that is older than the one it replaced, or is an edit of such."""
        stamp, held_as = content.stamp, self.states.held_as(file.spelling)
        # Each time is taken on two clocks, so that one wrong clock makes no file look old.
        if held_as == "old-copy" or is_backdated(
            modified=stamp.modified,
            arrived=min(stamp.changed, self.author.clock()),
            replaced=min(file.note.saved, file.stamp.changed),
        ):
            return Hold("old-copy", _OLD_COPY, stamp, content.blob)
        return None

    def _is_echo(self, file: File, before: bytes, content: Content) -> bool:
        path, has_waited = file.note.path, file.spelling in self.states.holds
        if has_waited or not content.data or not self.echoes.follows_a_write(path, self.states.now):
            return False
        return self.echoes.is_echo(path, before, content.data)
