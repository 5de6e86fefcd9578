"""Turns what changed in the folder into commits, holding back what must not leave."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from functools import cache

import msgspec

from protocol.commits import Change
from protocol.paths import folders_of, normal
from vault.capture.content import IN_MEMORY, Sample
from vault.capture.destructive import Doubts
from vault.capture.preexisting import Adoption
from vault.capture.privacy import privacy_hold
from vault.capture.private_copies import Copies
from vault.capture.reader import Reader
from vault.capture.renames import Departed
from vault.folder.records import File, Files, Hold, Holds
from vault.folder.scan import Survey
from vault.folder.tree import Folder, Stamp
from vault.guards.accidents import ECHO_PAUSE_SECONDS, EchoGuard
from vault.history.author import Author
from vault.history.commits import History
from vault.history.edits import Note

_RETRY_SECONDS, _RECHECK_SECONDS = 0.1, 2.1
_BEHIND_A_HOLD = "It cannot sync, as a held deletion has its name."
_ECHO = "Two nodes keep rewriting its frontmatter, so it syncs once a minute. Look at the plugins."


@dataclass
class _Batch:
    groups: list[list[Change]] = field(default_factory=list)
    blobs: dict[str, bytes] = field(default_factory=dict)
    read: dict[str, tuple[str, Sample]] = field(default_factory=dict)  # by path
    unchanged: list[File] = field(default_factory=list)


@dataclass
class Intake:
    history: History
    author: Author
    folder: Folder
    files: Files
    holds: Holds
    survey: Survey
    reader: Reader
    adoption: Adoption
    doubts: Doubts
    copies: Copies
    private_blobs: Callable[[], Container[str]]
    echoes: EchoGuard = field(default_factory=EchoGuard)
    released: dict[str, str | None] = field(default_factory=dict)  # spelling -> the blob let go

    def due(self, now: float) -> float | None:
        times = (self.doubts.due(now), self.reader.due(now))
        return min((at for at in times if at is not None), default=None)

    def step(self, now: float) -> None:
        for path in self.survey.newly_missing:
            if file := self.survey.missing.get(path):
                self.doubts.add(file.spelling, None, now, now)
        self.survey.newly_missing.clear()
        samples = self.reader.read(now)
        if not samples and not self.doubts.waiting:
            return
        batch = _Batch()
        private_blobs = cache(self.private_blobs)
        departed = cache(lambda: Departed(self.survey.missing, self.history.objects.read))
        with self.history.index.transaction():
            for spelling, sample, is_stored in samples:
                self._consider(spelling, sample, is_stored, batch, private_blobs, departed, now)
            if self.doubts.waiting and all(at > now for at in self.survey.changed.values()):
                self._decide_doubts(batch, now)  # only now has each rename found its source
            self._commit(batch, now)

    def screen(
        self, sample: Sample, path: str, base: Note | None, private: Container[str]
    ) -> Hold | None:
        """`base` is the shared note that this very file is known to have come from."""
        shared = base.blob if base and base.size <= IN_MEMORY else None
        return privacy_hold(
            path,
            sample,
            name_is_shared=bool(base and base.blob and base.path == path),
            private_blobs=() if base and base.blob == sample.blob else private,
            copies=self.copies,
            shared_before=lambda: self.history.objects.read(shared) if shared else b"",
        )

    def _consider(
        self,
        spelling: str,
        sample: Sample,
        is_stored: bool,
        batch: _Batch,
        private_blobs: Callable[[], Container[str]],
        departed: Callable[[], Departed],
        now: float,
    ) -> None:
        path = normal(spelling)
        file, note = self.files.get(path), self.history.heads.note(path)
        earlier_doubt = self.doubts.waiting.pop(path, None)
        if (known := self._already_in_history(sample, file, note)) is not None:
            batch.unchanged.append(File(spelling, sample.stamp, known, sample.certain))
            self.holds.lift(spelling)
            return
        if not file and self.adoption.awaits_peer:
            return
        if path in batch.read:  # its twin in another Unicode form came first
            self.survey.changed[spelling] = now + _RECHECK_SECONDS
            return
        source = None if file or note.blob else departed().source_of(sample)
        came_from = file.note if file else source.note if source else None
        base = came_from or self.adoption.base(note, sample)
        is_released = self.released.get(spelling, "") == sample.blob
        hold = self.holds.all.get(spelling)
        if not is_released:
            if hold and hold.blob == sample.blob:
                self.holds.put(spelling, msgspec.structs.replace(hold, stamp=sample.stamp))
                return
            if private := self.screen(sample, path, came_from, private_blobs()):
                self.holds.put(spelling, private)
                return
        in_the_way = [] if file else self._deletions_in_the_way(path)
        if any(self.holds.kind(gone.spelling) == "mass" for gone in in_the_way):
            self.holds.put(spelling, Hold("unsyncable", _BEHIND_A_HOLD))
        elif in_the_way or not self._is_as_read(spelling, sample):
            self.reader.was_read(spelling)  # or a deletion with its inode would wait for it in turn
            self.survey.changed[spelling] = now + _RETRY_SECONDS
        elif not is_released and not source and self._is_doubtful(sample, file):
            self.doubts.add(spelling, sample, earlier_doubt.since if earlier_doubt else now, now)
        elif file and not is_released and not hold and self._is_echo(file.note, sample, now):
            self.holds.put(spelling, Hold("echo", _ECHO))
            self.survey.slowed[spelling] = now + ECHO_PAUSE_SECONDS
        elif (
            sample.data is None and not is_stored and not self.history.heads.with_blob(sample.blob)
        ):
            self.reader.store(spelling, sample)
        else:
            self._save(spelling, sample, note, base, source, batch)

    def _already_in_history(self, sample: Sample, file: File | None, note: Note) -> Note | None:
        if file and file.note.blob == sample.blob:
            return file.note
        if note.blob == sample.blob:
            return note
        if not file and self.adoption.mode_of(note.path) and not self.adoption.awaits_peer:
            return self.adoption.old_version(note.path, sample.blob)
        return None

    def _is_as_read(self, spelling: str, sample: Sample) -> bool:
        """A hard link's other name can be written after we read it and before we screened it."""
        try:
            status = self.folder.status(spelling)
        except OSError:
            return False
        return status is not None and (status.st_nlink == 1 or Stamp.of(status) == sample.stamp)

    def _deletions_in_the_way(self, path: str) -> list[File]:
        """A file that replaces a folder, or the reverse, waits for these."""
        if not (missing := self.survey.missing):
            return []
        around = [*folders_of(path), *(file.note.path for file in self.files.under(path))]
        return [missing[other] for other in around if other in missing]

    def _is_doubtful(self, sample: Sample, file: File | None) -> bool:
        """It is empty, or has gone back to an old version."""
        return not sample.stamp.size or bool(
            file and self.history.heads.once_held(file.note.path, sample.blob)
        )

    def _is_echo(self, base: Note, sample: Sample, now: float) -> bool:
        if not (base.blob and sample.data and base.size <= IN_MEMORY):
            return False
        return self.echoes.follows_a_write(base.path, now) and self.echoes.is_echo(
            base.path, self.history.objects.read(base.blob), sample.data
        )

    def _save(
        self,
        spelling: str,
        sample: Sample,
        note: Note,
        base: Note | None,
        source: File | None,
        batch: _Batch,
    ) -> None:
        content = (sample.blob, sample.stamp.size, sample.stamp.modified)
        if source:
            group = self.author.rename(source.note, note, *content)
            self._stop_missing(source)
        else:
            # A note that is not on this disk yet is no parent of a file made here.
            change = self.author.change(base or (Note(note.path) if note.blob else note), *content)
            joined = not base and bool(note.blob) and self.adoption.mode_of(note.path) == "join"
            group = [msgspec.structs.replace(change, joined=joined)]
        batch.groups.append(group)
        batch.read[note.path] = spelling, sample
        if sample.data is not None:
            batch.blobs[sample.blob] = sample.data
        self.holds.lift(spelling)
        self.released.pop(spelling, None)

    def _stop_missing(self, file: File) -> None:
        del self.survey.missing[file.note.path]
        self.doubts.waiting.pop(file.note.path, None)
        self.holds.lift(file.spelling)
        self.released.pop(file.spelling, None)

    def _decide_doubts(self, batch: _Batch, now: float) -> None:
        for doubt, file in self.doubts.decide(now, self.reader.unfinished_inodes(), self.released):
            if sample := doubt.sample:
                note = self.history.heads.note(normal(doubt.spelling))
                base = file.note if file else self.adoption.base(note, sample)
                self._save(doubt.spelling, sample, note, base, None, batch)
            elif file:
                batch.groups.append([self.author.change(file.note, None)])
                self._stop_missing(file)

    def _commit(self, batch: _Batch, now: float) -> None:
        files, gone = batch.unchanged, []
        for note in self.author.commit(batch.groups, batch.blobs) if batch.groups else []:
            if note.blob:
                spelling, sample = batch.read[note.path]
                files.append(File(spelling, sample.stamp, note, sample.certain))
            else:
                gone.append(note.path)
        self.files.forget(gone)
        self.files.put(files)
        for file in files:
            if not file.certain:
                self.survey.rechecks[file.spelling] = now + _RECHECK_SECONDS
