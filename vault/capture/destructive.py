"""Changes that destroy something, or may be half of a save. They wait, and a mass of them is held.

An editor may delete or empty a file on the way to saving it, and a script does so in bursts.
"""

import posixpath
from collections.abc import Container
from dataclasses import dataclass, field

import msgspec

from protocol.paths import normal
from vault.capture.content import Sample
from vault.folder.records import File, Files, Hold, Holds
from vault.folder.scan import Survey
from vault.folder.tree import Folder, Stamp
from vault.guards.accidents import MassGuard

_DELETION_SECONDS, _REVERSAL_SECONDS, _LONGEST_BURST_SECONDS = 0.6, 0.1, 10.0
_MASS = "It is one of many files {} at once."


@dataclass
class Doubt:
    since: float
    spelling: str
    sample: Sample | None  # None for a deletion

    @property
    def patience(self) -> float:
        return _REVERSAL_SECONDS if self.sample and self.sample.stamp.size else _DELETION_SECONDS

    @property
    def hold(self) -> Hold:
        if not self.sample:
            return Hold("mass", _MASS.format("deleted"))
        what = "put back to an old version" if self.sample.stamp.size else "emptied"
        return Hold("mass", _MASS.format(what), self.sample.stamp, self.sample.blob)


@dataclass
class Doubts:
    folder: Folder
    files: Files
    holds: Holds
    survey: Survey
    waiting: dict[str, Doubt] = field(default_factory=dict)  # by path
    mass: MassGuard = field(default_factory=MassGuard)
    _latest: float = 0.0

    def due(self, now: float) -> float | None:
        times = (max(self._decided_at(doubt), now + 0.02) for doubt in self.waiting.values())
        return min(times, default=None)

    def add(self, spelling: str, sample: Sample | None, since: float, now: float) -> None:
        """The sample is empty or in history, so its bytes need not be kept."""
        if sample and sample.data:
            sample = msgspec.structs.replace(sample, data=None)
        self.waiting[normal(spelling)] = Doubt(since, spelling, sample)
        self._latest = now

    def decide(
        self, now: float, unread_inodes: Container[int], released: Container[str]
    ) -> list[tuple[Doubt, File | None]]:
        """Those that may be committed now, each with the file that it changes."""
        if not any(self._decided_at(doubt) <= now for doubt in self.waiting.values()):
            return []
        standing = self._take_ripe(now, unread_inodes)
        harmful = {
            file.note.path
            for doubt, file in standing
            if file and (doubt.sample or not (doubt.spelling in released or self._was_moved(file)))
        }
        held = set(map(normal, self.holds.of_kind("mass")))
        if not (harmful and self.mass.is_mass(harmful, self.files.count(), held, now)):
            self.mass.deleted([normal(doubt.spelling) for doubt, _ in standing if not doubt.sample])
            return standing
        for doubt, _ in standing:
            if normal(doubt.spelling) in harmful:
                self.holds.put(doubt.spelling, doubt.hold)
        return [(doubt, file) for doubt, file in standing if normal(doubt.spelling) not in harmful]

    def _decided_at(self, doubt: Doubt) -> float:
        return min(self._latest + doubt.patience, doubt.since + _LONGEST_BURST_SECONDS)

    def _take_ripe(
        self, now: float, unread_inodes: Container[int]
    ) -> list[tuple[Doubt, File | None]]:
        self.folder.require_marker()
        ripe = {p: d for p, d in self.waiting.items() if now >= d.since + d.patience}
        self.survey.look([doubt.spelling for doubt in ripe.values() if not doubt.sample])
        standing = []
        for path, doubt in ripe.items():
            file = self.files.get(path)
            if file and not doubt.sample and file.stamp.inode in unread_inodes:
                continue  # a file that is still being read may turn out to be this one, renamed
            del self.waiting[path]
            if self._still_stands(path, doubt):
                standing.append((doubt, file))
        return standing

    def _still_stands(self, path: str, doubt: Doubt) -> bool:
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

    def _was_moved(self, file: File) -> bool:
        """By copying it and then deleting it."""
        name = posixpath.basename(file.note.path)
        return any(
            posixpath.basename(copy.note.path) == name and copy.note.path not in self.survey.missing
            for copy in self.files.with_blob(file.note.blob)
            if copy.note.path != file.note.path
        )
