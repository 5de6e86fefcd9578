"""Turns what changed in the folder into commits, holding back what must not leave."""

import posixpath
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from functools import cache

import msgspec

from protocol.commits import Change
from protocol.paths import folders_of, normal
from vault.admission import privacy_hold
from vault.adoption import Adoption
from vault.author import Author
from vault.edits import Note
from vault.files import File, Files, Hold, Holds
from vault.folder import Folder, Stamp
from vault.guards import ECHO_PAUSE_SECONDS, EchoGuard, MassGuard
from vault.history import History
from vault.reader import Reader
from vault.renames import Departed
from vault.sample import IN_MEMORY, Sample
from vault.survey import Survey

# An editor may delete or empty a file on the way to saving it, and a script does so in bursts.
_DELETION_SECONDS, _REVERSAL_SECONDS, _LONGEST_BURST_SECONDS = 0.6, 0.1, 10.0
_RECHECK_SECONDS = 2.1
_MASS = "It is one of many files {} at once."
_ECHO = "Two nodes keep rewriting its frontmatter, so it syncs once a minute. Look at the plugins."


@dataclass
class _Doubt:
    """A change that destroys something, or may be half of a save."""

    since: float
    patience: float
    spelling: str
    sample: Sample | None  # None for a deletion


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
    private_blobs: Callable[[], Container[str]]
    echoes: EchoGuard = field(default_factory=EchoGuard)
    mass: MassGuard = field(default_factory=MassGuard)
    released: dict[str, str | None] = field(default_factory=dict)  # spelling -> the blob let go
    doubts: dict[str, _Doubt] = field(default_factory=dict)  # by path
    _last_doubt: float = 0.0

    def due(self, now: float) -> float | None:
        times = [max(self._decided_at(doubt), now + 0.02) for doubt in self.doubts.values()]
        reading = self.reader.due(now)
        return min(times if reading is None else [*times, reading], default=None)

    def step(self, now: float) -> None:
        for path in self.survey.newly_missing:
            if file := self.survey.missing.get(path):
                self._doubt(path, _Doubt(now, _DELETION_SECONDS, file.spelling, None))
        self.survey.newly_missing.clear()
        samples = self.reader.read(now)
        if not samples and not self.doubts:
            return
        batch = _Batch()
        private_blobs = cache(self.private_blobs)
        departed = cache(lambda: Departed(self.survey.missing, self.history.objects.read))
        with self.history.index.transaction():
            for spelling, sample, is_stored in samples:
                self._consider(spelling, sample, is_stored, batch, private_blobs, departed, now)
            if not any(at <= now for at in self.survey.changed.values()):
                self._decide_doubts(batch, now)  # only now has each rename found its source
            self._commit(batch, now)

    def screen(
        self, sample: Sample, path: str, base: Note | None, private: Container[str]
    ) -> Hold | None:
        shared = base.blob if base and base.size <= IN_MEMORY else None
        return privacy_hold(
            path,
            sample,
            name_is_shared=bool(base and base.blob and base.path == path),
            private_blobs=() if base and base.blob == sample.blob else private,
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
        earlier_doubt = self.doubts.pop(path, None)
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
        base = file.note if file else source.note if source else self.adoption.base(note)
        is_released = self.released.get(spelling, "") == sample.blob
        hold = self.holds.all.get(spelling)
        if not is_released:
            if hold and hold.blob == sample.blob:
                self.holds.put(spelling, msgspec.structs.replace(hold, stamp=sample.stamp))
                return
            if private := self.screen(sample, path, base, private_blobs()):
                self.holds.put(spelling, private)
                return
        if not self._is_as_read(spelling, sample) or (not file and self._is_in_the_way(path)):
            self.survey.changed[spelling] = now + _REVERSAL_SECONDS
        elif not is_released and not source and (patience := self._patience(sample, file)):
            since = earlier_doubt.since if earlier_doubt else now
            lean = msgspec.structs.replace(sample, data=None if sample.stamp.size else b"")
            self._doubt(path, _Doubt(since, patience, spelling, lean), now)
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
        if not file and self.adoption.mode and not self.adoption.awaits_peer:
            return self.adoption.old_version(note.path, sample.blob)
        return None

    def _is_as_read(self, spelling: str, sample: Sample) -> bool:
        """A hard link's other name can be written after we read it and before we screened it."""
        try:
            status = self.folder.status(spelling)
        except OSError:
            return False
        return status is not None and (status.st_nlink == 1 or Stamp.of(status) == sample.stamp)

    def _is_in_the_way(self, path: str) -> bool:
        """A file that replaces a folder, or the reverse, waits for the deletion."""
        missing = self.survey.missing
        return bool(missing) and (
            any(folder in missing for folder in folders_of(path)) or self.files.any_under(path)
        )

    def _patience(self, sample: Sample, file: File | None) -> float:
        if not sample.stamp.size:
            return _DELETION_SECONDS
        is_reversal = file and self.history.heads.version(file.note.path, sample.blob)
        return _REVERSAL_SECONDS if is_reversal else 0.0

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
            joined = self.adoption.mode == "join" and not base and bool(note.blob)
            group = [msgspec.structs.replace(change, joined=joined)]
        batch.groups.append(group)
        batch.read[note.path] = spelling, sample
        if sample.data is not None:
            batch.blobs[sample.blob] = sample.data
        self.holds.lift(spelling)
        self.released.pop(spelling, None)

    def _stop_missing(self, file: File) -> None:
        del self.survey.missing[file.note.path]
        self.doubts.pop(file.note.path, None)
        self.holds.lift(file.spelling)
        self.released.pop(file.spelling, None)

    def _doubt(self, path: str, doubt: _Doubt, now: float | None = None) -> None:
        self.doubts[path] = doubt
        self._last_doubt = now or doubt.since

    def _decided_at(self, doubt: _Doubt) -> float:
        return min(self._last_doubt + doubt.patience, doubt.since + _LONGEST_BURST_SECONDS)

    def _decide_doubts(self, batch: _Batch, now: float) -> None:
        if not any(self._decided_at(doubt) <= now for doubt in self.doubts.values()):
            return
        self.folder.require_marker()
        ripe = {p: d for p, d in self.doubts.items() if now >= d.since + d.patience}
        self.survey.look([doubt.spelling for doubt in ripe.values() if not doubt.sample])
        unfinished = self.reader.unfinished_inodes()
        standing: list[tuple[_Doubt, File | None]] = []
        for path, doubt in ripe.items():
            file = self.files.get(path)
            if file and not doubt.sample and file.stamp.inode in unfinished:
                continue  # a file that is still being read may turn out to be this one, renamed
            del self.doubts[path]
            if self._still_stands(path, doubt):
                standing.append((doubt, file))
        harmful = {f.note.path for doubt, f in standing if f and self._is_harmful(doubt, f)}
        is_mass = bool(harmful) and self.mass.is_mass(harmful, self.files.count(), now)
        for doubt, file in standing:
            path, sample = normal(doubt.spelling), doubt.sample
            if is_mass and path in harmful:
                self.holds.put(doubt.spelling, _mass_hold(sample))
            elif sample:
                note = self.history.heads.note(path)
                base = file.note if file else self.adoption.base(note)
                self._save(doubt.spelling, sample, note, base, None, batch)
            elif file:
                batch.groups.append([self.author.change(file.note, None)])
                self._stop_missing(file)
                self.mass.deleted([path])

    def _still_stands(self, path: str, doubt: _Doubt) -> bool:
        if not doubt.sample:
            return path in self.survey.missing
        try:
            status = self.folder.status(doubt.spelling)
        except OSError:
            status = None
        if status and Stamp.of(status) == doubt.sample.stamp:
            return True
        self.survey.look([doubt.spelling])
        return False

    def _is_harmful(self, doubt: _Doubt, file: File) -> bool:
        """A move made by copying and then deleting is not."""
        if doubt.sample:
            return True
        name = posixpath.basename(file.note.path)
        return doubt.spelling not in self.released and not any(
            posixpath.basename(copy.note.path) == name and copy.note.path not in self.survey.missing
            for copy in self.files.with_blob(file.note.blob)
            if copy.note.path != file.note.path
        )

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


def _mass_hold(sample: Sample | None) -> Hold:
    if not sample:
        return Hold("mass", _MASS.format("deleted"))
    what = "put back to an old version" if sample.stamp.size else "emptied"
    return Hold("mass", _MASS.format(what), sample.stamp, sample.blob)
