"""Writes notes' bytes into temporary files, large ones on another thread."""

import os
from collections.abc import Iterable
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from vault.apply.journal import Journal
from vault.folder.tree import Stamp
from vault.history.edits import Note
from vault.history.notes import Notes
from vault.store.staging import Objects
from vault.system.durable import flush, start_flush
from vault.system.traits import Traits, give_traits

_CHUNKS_A_FLUSH = 8  # to start one for each chunk costs more than it saves


class Outward(NamedTuple):
    """What a file is given beside its bytes."""

    modified: int
    traits: Traits | None


def write_temporary(
    location: str, chunks: Iterable[bytes], outward: Outward, *, durable: bool
) -> Stamp:
    """Write a new file. It has its mode before it has any bytes."""
    with open(location, "xb") as file:
        if outward.traits:
            give_traits(file.fileno(), outward.traits)
        for count, chunk in enumerate(chunks, 1):
            file.write(chunk)
            if count % _CHUNKS_A_FLUSH == 0:
                start_flush(file.fileno(), 0, 0)
        file.flush()
        os.utime(file.fileno(), ns=(outward.modified, outward.modified))
        if durable:
            flush(file.fileno())
    return Stamp.of(os.lstat(location))


@dataclass
class _Job:
    blob: str
    name: str
    work: Future[Stamp]
    was_offered: bool = False  # it is done, and its note has been given a turn


class Unpacker:
    def __init__(self, objects: Objects, notes: Notes, journal: Journal, threads: Executor) -> None:
        self._objects, self._notes, self._journal, self._threads = objects, notes, journal, threads
        self._jobs: dict[str, _Job] = {}  # by path

    def __len__(self) -> int:
        return len(self._jobs)

    def __contains__(self, path: str) -> bool:
        return path in self._jobs

    def take(self, note: Note, outward: Outward, *, is_new: bool) -> tuple[str, Stamp] | None:
        """A large note's temporary file, by name and stamp. None while it is being written."""
        if job := self._jobs.get(note.path):
            if not job.work.done():
                return None
            del self._jobs[note.path]
            if job.blob == note.blob:
                return job.name, job.work.result()
            self._journal.discard(job.name)
        assert note.blob
        name, chunks = os.urandom(8).hex(), self._objects.stream(note.blob)
        location = self._journal.location(name)
        work = self._threads.submit(write_temporary, location, chunks, outward, durable=True)
        if is_new:  # most attachments never change, so the store's copy is not read again
            work.add_done_callback(partial(self._uncache, note.blob))
        self._jobs[note.path] = _Job(note.blob, name, work)
        return None

    def _uncache(self, blob: str, work: Future[Stamp]) -> None:
        with suppress(OSError):
            self._objects.store.large.uncache(blob)

    def offer_finished(self) -> None:
        """Give each finished file's note a turn, and drop the file if that turn did not take it."""
        for path, job in list(self._jobs.items()):
            if job.work.done() and not self._notes.is_due(path):
                if job.was_offered:
                    del self._jobs[path]
                    self._journal.discard(job.name)
                job.was_offered = True
                self._notes.unblock(path)

    def abandon(self) -> None:
        """Drop unfinished work. `Journal.recover` clears its temporary files."""
        for job in self._jobs.values():
            if not job.work.cancel():
                job.work.exception()  # waits for it
        self._jobs.clear()
