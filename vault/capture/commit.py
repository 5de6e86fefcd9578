"""Carries out what `decide` says of each changed file. It is the one way from a file to a commit.

A save is read (`reader`), examined (`facts`), decided on (`decide`), and committed here through
`history.author`.
"""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from protocol.commits import Change
from protocol.obsidian import is_setting
from vault.capture.content import Content
from vault.capture.decide import Commit, Facts, Unchanged, Wait, decide
from vault.capture.destructive import Destructive
from vault.capture.facts import Examiner, Save
from vault.capture.preexisting import Preexisting
from vault.capture.reader import Read, Reader
from vault.capture.renames import Renames
from vault.folder.holds import Hold
from vault.folder.records import File, Files
from vault.folder.states import Gone, Slowed, States, Unread, Unsure
from vault.folder.tree import IN_MEMORY
from vault.guards.accidents import ECHO_PAUSE_SECONDS
from vault.history.author import Author
from vault.history.commits import History
from vault.history.edits import Note

_RETRY_SECONDS, _RECHECK_SECONDS = 0.1, 2.1


@dataclass
class _Batch:
    saves: dict[str, Save] = field(default_factory=dict)  # by path
    unchanged: list[File] = field(default_factory=list)
    found: dict[str, bytes | None] = field(default_factory=dict)  # the unchanged files' blobs


@dataclass(kw_only=True)
class Capture:
    history: History
    author: Author
    files: Files
    states: States
    reader: Reader
    renames: Renames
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
        batch, moves = _Batch(), self.renames.find(reads)
        self.examiner.privacy.start_batch()
        with self.history.objects.at_hand(_replaced(reads)), self.history.index.transaction():
            for read in reads:
                save, facts = self.examiner.examine(read, moves, batch.saves)
                self._act(facts, read, save, batch)
            vacated = self._vacated(batch.saves)
            self.history.supply(batch.found)  # as a file may hold bytes that have not come
            # A deletion is one only when each renamed file has found its source.
            deleted = [] if self.states.any_ripe(Unread) else self.destructive.step()
            self._record(
                batch.unchanged + self.commit(list(batch.saves.values()), vacated, deleted)
            )

    def commit(
        self, saves: list[Save], vacated: Container[File] = (), deleted: Iterable[File] = ()
    ) -> list[File]:
        """Commit saves and deletions. Returns the saved files, each with its new version."""
        groups = [[self._marked(self._change(save))] for save in saves]
        for group, save in zip(groups, saves, strict=True):
            if save.source and save.source in vacated:
                group.append(self.author.vacate(save.source.note))
        groups += [[self.author.change(file.note, None)] for file in deleted]
        blobs = {s.content.blob: s.content.data for s in saves if s.content.data is not None}
        versions = {note.path: note for note in self.author.commit(groups, blobs)} if groups else {}
        self.files.forget([path for path, note in versions.items() if not note.blob])
        return [_file(save, versions[save.note.path]) for save in saves]

    def _vacated(self, saves: dict[str, Save]) -> set[File]:
        """The renamed files whose names no other save takes. A new note there is read next."""
        vacated, moved = set(), {save.source for save in saves.values()}
        for save in saves.values():
            if not (source := save.source):
                continue
            if source.note.path not in saves and not self.renames.is_unhoused(source):
                vacated.add(source)
                is_gone = isinstance(self.states.phase(source.spelling), Gone)
                self.states.clear(source.spelling)
                if not is_gone:
                    self.states.enter(source.spelling, Unread())
            self.renames.moved(source, None if save.over in moved else save.over)
        return vacated

    def _act(self, facts: Facts, read: Read, save: Save, batch: _Batch) -> None:
        spelling = save.spelling
        match decision := decide(facts):
            case Commit():
                batch.saves[save.note.path] = save
                self.states.clear(spelling)
            case Unchanged(note):
                batch.unchanged.append(_file(save, note))
                batch.found[save.content.blob] = save.content.data
                self.states.lift(spelling)
            case Hold():
                self.states.hold(spelling, decision)
                if decision.kind == "echo":
                    self.states.enter(spelling, Slowed(), ECHO_PAUSE_SECONDS)
            case Wait("read again"):
                self._read_again(read)
                if save.archive and not facts.has_twin:
                    batch.saves.setdefault(save.archive.note.path, _archived(save, save.archive))
            case Wait("the burst ends") if facts.harm:
                self.destructive.add(read, facts.harm)
            case Wait("stored"):
                self.reader.store(read, (save.base.version if save.base else save.note).blob)
            case Wait("history comes"):
                pass  # the whole vault is scanned again then

    def _read_again(self, read: Read) -> None:
        """Have a file read again soon. It has no inode now, or a deletion would wait for it."""
        since = read.unread.waiting_since(self.states.now)
        unread = replace(read.unread, inode=None, risky_since=since)
        # On a common beat, so that files which wait for each other are read in one batch.
        beat = (round(self.states.now / _RETRY_SECONDS) + 1) * _RETRY_SECONDS
        self.states.enter(read.spelling, unread, beat - self.states.now)

    def _change(self, save: Save) -> Change:
        blob, stamp, note = save.content.blob, save.content.stamp, save.note
        if save.source:
            onto = save.over.note if save.over else note
            return self.author.move(save.source.note, onto, blob, stamp.size, stamp.modified)
        if not save.base:  # a note that is not on this disk yet is no parent of a file made here
            change = self.author.change(Note(note.path), blob, stamp.size, stamp.modified)
            is_joining = self.preexisting.mode_of(note.path) == "join" or is_setting(note.path)
            return replace(change, joined=is_joining)
        change = self.author.change(save.base.version, blob, stamp.size, stamp.modified)
        return self.author.stale(change, save.base.lacks) if save.base.lacks else change

    def _marked(self, change: Change) -> Change:
        return replace(change, guessed=True) if self.preexisting.is_guessed(change.path) else change

    def _record(self, files: list[File]) -> None:
        self.files.put(files)
        for file in files:
            if not file.certain:
                self.states.enter(file.spelling, Unsure(), _RECHECK_SECONDS)


def _replaced(reads: list[Read]) -> set[str]:
    """The blobs that these files are compared with, as far as they fit in memory together."""
    blobs, room = set(), IN_MEMORY
    for read in reads:
        old = read.unread.file.note if read.unread.file else None
        if old and old.blob and old.blob != read.content.blob and old.size <= room:
            blobs.add(old.blob)
            room -= old.size
    return blobs


def _file(save: Save, version: Note) -> File:
    return File(save.spelling, save.content.stamp, version, save.content.certain)


def _archived(save: Save, copy: File) -> Save:
    """The rename that copying a note, and then starting another in its file, amounts to."""
    content = Content(copy.stamp, copy.certain, copy.note.blob or "", None)
    return Save(copy.spelling, content, copy.note, source=save.over, over=copy)
