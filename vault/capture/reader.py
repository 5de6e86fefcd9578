"""Turns changed files into samples, waiting for writers and keeping large files out of the way."""

import errno
import os
import stat
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from protocol import limits
from protocol.commits import SECOND
from protocol.paths import normal
from vault.capture.content import IN_MEMORY, ChangingError, Sample, store_large, take_sample
from vault.folder.scan import Survey
from vault.folder.tree import Folder, Stamp
from vault.store.git import Store
from vault.system.rename import has_writer

# A burst goes in pieces that peers take while we read on; a whole vault goes in packs.
_BURST_BYTES, _PACK_BYTES = 512 * limits.KIB, 8 * limits.MIB
_RETRY_SECONDS = 0.05
_SAVE_SECONDS = 1  # a file that is open for longer is not just being saved
_OPEN_WRITER_SECONDS = 10  # some writers never close their file
_QUIET_NANOSECONDS = SECOND // 10  # stands in where the system cannot say who is writing
_LARGE_AT_ONCE = 3


class _Large(NamedTuple):
    descriptor: int
    work: Future[Sample]
    is_storing: bool


class Reader:
    def __init__(self, folder: Folder, survey: Survey, store: Store) -> None:
        self._folder, self._survey, self._store = folder, survey, store
        self._open_since: dict[str, float] = {}
        self._inodes: dict[str, int] = {}
        self._threads = ThreadPoolExecutor(2, "large")
        self.large: dict[str, _Large] = {}
        self._handed: dict[str, int] = {}
        self._queued: set[str] = set()  # large files that wait for a thread
        self._too_large: dict[str, Stamp] = {}  # for the room that is left

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        for descriptor in [
            *(large.descriptor for large in self.large.values()),
            *self._handed.values(),
        ]:
            os.close(descriptor)

    def due(self, now: float, *, with_open_files: bool = True) -> float | None:
        """A program may write to a file for hours, as one that records does."""
        times = [
            at
            for spelling, at in self._survey.changed.items()
            if with_open_files or now - self._open_since.get(spelling, now) < _SAVE_SECONDS
        ]
        return min([*times, now + 0.01] if self.large else times, default=None)

    def unfinished_inodes(self) -> set[int]:
        return {inode for spelling, inode in self._inodes.items() if self._has(spelling)}

    def was_read(self, spelling: str) -> None:
        self._inodes.pop(spelling, None)

    def _has(self, spelling: str) -> bool:
        return spelling in self._survey.changed or spelling in self.large

    def read(self, now: float) -> list[tuple[str, Sample, bool]]:
        """Each file's spelling and sample, and whether its blob is in the store."""
        while self._handed:
            os.close(self._handed.popitem()[1])
        self._inodes = {s: inode for s, inode in self._inodes.items() if self._has(s)}
        self._open_since = {s: at for s, at in self._open_since.items() if self._has(s)}
        samples = self._finished_large(now)
        size = 0
        changed = self._survey.changed
        most = _BURST_BYTES if len(changed) <= limits.COMMIT_CHANGES else _PACK_BYTES
        for spelling in [spelling for spelling, at in changed.items() if at <= now]:
            if size > most or len(samples) >= limits.COMMIT_CHANGES:
                break
            del changed[spelling]
            try:
                if sample := self._sample(spelling, now):
                    samples.append((spelling, sample, False))
                    size += sample.stamp.size
            except ChangingError:
                changed[spelling] = now + _RETRY_SECONDS
            except (FileNotFoundError, NotADirectoryError):
                self._survey.look([spelling])
            except OSError as error:
                self._survey.cannot_read(spelling, error)
        return samples

    def store(self, spelling: str, sample: Sample) -> None:
        """Store a large file that `read` just gave. It gives the file again when that is done."""
        if not self._has_room(spelling, sample.stamp):
            return
        descriptor = self._handed.pop(spelling)

        def work() -> Sample:
            store_large(self._store, descriptor, sample)
            return sample

        self.large[spelling] = _Large(descriptor, self._threads.submit(work), True)

    def _has_room(self, spelling: str, stamp: Stamp) -> bool:
        """If not, the file is held: to try would fill the disk, and stop the notes too."""
        if stamp.size <= self._store.room():
            return True
        self._too_large[spelling] = stamp
        self._survey.cannot_read(spelling, OSError(errno.ENOSPC, "The store's disk is too full"))
        return False

    def _finished_large(self, now: float) -> list[tuple[str, Sample, bool]]:
        samples = []
        for spelling in [spelling for spelling, large in self.large.items() if large.work.done()]:
            large = self.large.pop(spelling)
            self._handed[spelling] = large.descriptor
            try:
                sample = large.work.result()
                status = self._folder.status(spelling)
                if not status or Stamp.of(status) != sample.stamp:
                    raise ChangingError
                if not self._survey.ignore.file(normal(spelling)):  # it may be by now
                    samples.append((spelling, sample, large.is_storing))
            except ChangingError:
                self._survey.changed[spelling] = now + _RETRY_SECONDS
            except OSError as error:
                if large.is_storing:  # the trouble is the store's disk, so sync pauses
                    raise
                self._survey.cannot_read(spelling, error)
        return samples

    def _sample(self, spelling: str, now: float) -> Sample | None:
        if spelling in self.large or spelling in self._handed:
            raise ChangingError
        is_full = len(self.large) + len(self._handed) >= _LARGE_AT_ONCE
        if is_full and spelling in self._queued:
            raise ChangingError
        self._queued.discard(spelling)
        descriptor = self._folder.open(spelling)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode) or status.st_size > limits.FILE_BYTES:
                self._survey.look([spelling])
                return None
            stamp = Stamp.of(status)
            self._inodes[spelling] = stamp.inode
            self._require_finished(spelling, descriptor, stamp, now)
            if stamp.size <= IN_MEMORY:
                return take_sample(descriptor, stamp)
            if self._too_large.pop(spelling, None) == stamp and not self._has_room(spelling, stamp):
                return None  # so that it is not hashed again for each try
            if is_full:
                self._queued.add(spelling)
                raise ChangingError
            own = os.dup(descriptor)
            self.large[spelling] = _Large(own, self._threads.submit(take_sample, own, stamp), False)
            return None
        finally:
            os.close(descriptor)

    def _require_finished(self, spelling: str, descriptor: int, stamp: Stamp, now: float) -> None:
        quiet = abs(time.time_ns() - stamp.changed)
        writing = has_writer(descriptor)
        if writing or (writing is None and quiet < _QUIET_NANOSECONDS):
            waited = now - self._open_since.setdefault(spelling, now)
            still_growing = stamp.size > IN_MEMORY and quiet < _OPEN_WRITER_SECONDS * SECOND
            if waited < _OPEN_WRITER_SECONDS or still_growing:
                raise ChangingError
        self._open_since.pop(spelling, None)
