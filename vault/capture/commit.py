"""Carries out what `decide` says of each changed file. It is the one way from a file to a commit.

A save is read (`reader`), examined (`facts`), decided on (`decide`), and committed here through
`history.author`.
"""

from dataclasses import dataclass, field

from msgspec.structs import replace

from protocol.commits import Change
from vault.capture.decide import Commit, Facts, Unchanged, Wait, decide
from vault.capture.destructive import Destructive
from vault.capture.facts import Examiner, Save
from vault.capture.preexisting import Preexisting
from vault.capture.reader import Read, Reader
from vault.capture.renames import Departed
from vault.folder.holds import Hold
from vault.folder.records import File, Files
from vault.folder.states import Slowed, States, Unread, Unsure
from vault.guards.accidents import ECHO_PAUSE_SECONDS
from vault.history.author import Author
from vault.history.commits import History
from vault.history.edits import Note

_RETRY_SECONDS, _RECHECK_SECONDS = 0.1, 2.1


@dataclass
class _Batch:
    saves: dict[str, Save] = field(default_factory=dict)  # by path
    unchanged: list[File] = field(default_factory=list)


@dataclass(kw_only=True)
class Capture:
    history: History
    author: Author
    files: Files
    states: States
    reader: Reader
    examiner: Examiner
    destructive: Destructive
    preexisting: Preexisting

    def count(self) -> int:
        """How many changes are neither committed nor held yet."""
        return self.reader.count() + self.destructive.count()

    def step(self) -> None:
        """Commit or hold one batch of changes, in one transaction."""
        reads = self.reader.read()
        if not reads and not self.destructive.is_due():
            return
        batch, departed = _Batch(), Departed(self.states, self.history.objects.read)
        self.examiner.privacy.start_batch()
        with self.history.index.transaction():
            for read in reads:
                save, facts = self.examiner.examine(read, departed, batch.saves)
                self._act(facts, read, save, batch)
            # A deletion is one only when each renamed file has found its source.
            may_delete = not self.states.any_ripe(Unread)
            deleted = self.destructive.step(self.reader.unread_inodes) if may_delete else []
            self._record(batch.unchanged + self.commit(list(batch.saves.values()), deleted))

    def commit(self, saves: list[Save], deleted: list[File]) -> list[File]:
        """Commit saves and deletions. Returns the saved files, each with its new version."""
        groups = [self._changes(save) for save in saves]
        groups += [[self.author.change(file.note, None)] for file in deleted]
        blobs = {s.content.blob: s.content.data for s in saves if s.content.data is not None}
        versions = {note.path: note for note in self.author.commit(groups, blobs)} if groups else {}
        self.files.forget([path for path, note in versions.items() if not note.blob])
        return [_file(save, versions[save.note.path]) for save in saves]

    def _act(self, facts: Facts, read: Read, save: Save, batch: _Batch) -> None:
        spelling = save.spelling
        match decision := decide(facts):
            case Commit():
                batch.saves[save.note.path] = save
                self.states.clear(spelling)
                if save.source:
                    self.states.clear(save.source.spelling)
            case Unchanged(note):
                batch.unchanged.append(_file(save, note))
                self.states.lift(spelling)
            case Hold():
                self.states.hold(spelling, decision)
                if decision.kind == "echo":
                    self.states.enter(spelling, Slowed(), ECHO_PAUSE_SECONDS)
            case Wait("read again"):  # with no inode, or a deletion that has it would wait in turn
                self.states.enter(spelling, replace(read.unread, inode=None), _RETRY_SECONDS)
            case Wait("the burst ends") if facts.harm:
                self.destructive.add(read, facts.harm)
            case Wait("stored"):
                self.reader.store(read)
            case Wait("history comes"):
                pass  # the whole vault is scanned again then

    def _changes(self, save: Save) -> list[Change]:
        blob, stamp, note = save.content.blob, save.content.stamp, save.note
        if save.source:
            return self.author.rename(save.source.note, note, blob, stamp.size, stamp.modified)
        # A note that is not on this disk yet is no parent of a file made here.
        is_rival = not save.base and bool(note.blob)
        base = Note(note.path) if is_rival else save.base or note
        change = self.author.change(base, blob, stamp.size, stamp.modified)
        return [replace(change, joined=is_rival and self.preexisting.mode_of(note.path) == "join")]

    def _record(self, files: list[File]) -> None:
        self.files.put(files)
        for file in files:
            if not file.certain:
                self.states.enter(file.spelling, Unsure(), _RECHECK_SECONDS)


def _file(save: Save, version: Note) -> File:
    return File(save.spelling, save.content.stamp, version, save.content.certain)
