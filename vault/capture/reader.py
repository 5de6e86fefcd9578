"""Reads the unread files, waiting for their writers and keeping large ones out of a save's way."""

import os
import stat
import time
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from protocol import limits
from protocol.commits import SECOND
from vault.capture.content import ChangingError, Content, is_stored_apart, read_content
from vault.capture.storing import Storer, Unstored
from vault.folder.databases import is_in_use
from vault.folder.erased import ErasedTexts
from vault.folder.holds import Hold
from vault.folder.scan import Scanner
from vault.folder.states import Queued, Reading, States, Unread
from vault.folder.tree import IN_MEMORY, Folder, Stamp
from vault.guards.copies import PrivateTexts
from vault.store.git import Store
from vault.system.openers import has_writer

# A burst goes in pieces that peers take while we read on; a whole vault in pieces that
# still fit in one message with their commit, so that no note has to be asked for by id.
_BURST_BYTES, _BULK_BYTES = 512 * limits.KIB, limits.BUNDLE_BYTES * 3 // 4
_RETRY_SECONDS, _POLL_SECONDS = 0.05, 0.01
_SAVE_SECONDS = 1  # a file that is open for longer is not just being saved
_OPEN_WRITER_SECONDS = 10  # some writers never close their file
_QUIET_NANOSECONDS = SECOND // 10  # stands in where the system cannot say who is writing
# The threads are given this many files, or more until they have this many bytes.
_LARGE_AT_ONCE, _BYTES_AT_ONCE = 3, 8 * limits.MIB
_NO_ROOM = Hold("unreadable", "It cannot be read: The store's disk is too full.")


class Read(NamedTuple):
    spelling: str
    content: Content
    unread: Unread  # what was known of it before
    is_stored: bool = False  # a large file's blob is in the store


class Reader:
    def __init__(
        self,
        folder: Folder,
        states: States,
        scanner: Scanner,
        store: Store,
        threads: Executor,
        private: Callable[[], PrivateTexts],
        erased: ErasedTexts,
    ) -> None:
        self._folder, self._states, self._scanner = folder, states, scanner
        self._store, self._threads, self._private = store, threads, private
        self._erased, self._storer = erased, Storer(store.large, threads)

    def count(self) -> int:
        """How many files are still to be read."""
        return sum(len(self._states.in_phase(kind)) for kind in (Unread, Queued, Reading))

    def count_left_open(self) -> int:
        """How many of those a program keeps open. It may do so for hours, as a recorder does."""
        long_ago = self._states.now - _SAVE_SECONDS
        opened = (unread.open_since for unread in self._states.in_phase(Unread).values())
        return sum(since is not None and since <= long_ago for since in opened)

    def read(self) -> list[Read]:
        """Read one batch. Its files leave their phase: the caller decides what comes next."""
        found, size = self._finished_large(), 0
        self._start_queued()
        is_burst = len(self._states.in_phase(Unread)) <= limits.COMMIT_CHANGES
        most = _BURST_BYTES if is_burst else _BULK_BYTES
        for spelling, unread in self._states.ripe(Unread):
            if size > most or len(found) >= limits.COMMIT_CHANGES:
                break
            self._states.leave(spelling)
            try:
                if content := self._read(spelling, unread):
                    found.append(Read(spelling, content, unread))
                    size += content.stamp.size
            except ChangingError:
                self._states.enter(spelling, unread, _RETRY_SECONDS)
            except OSError as error:
                self._failed(spelling, error)
        return found

    def store(self, read: Read, like: str | None) -> None:
        """Start to store a large file. `read` gives the file again when that is done."""
        spelling, content = read.spelling, read.content
        if content.stamp.size > self._store.room():  # to try would stop the notes too
            self._states.hold(spelling, _NO_ROOM)
            return
        try:
            descriptor = self._folder.open(spelling)
        except OSError as error:
            self._failed(spelling, error)
            return
        work = self._storer.start(Unstored(descriptor, content, like))
        self._wait_for(
            spelling, Reading(read.unread, content.stamp.size, work, content), descriptor
        )

    def _failed(self, spelling: str, error: OSError) -> None:
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            self._scanner.look([spelling])
        else:
            self._scanner.cannot_read(spelling, error)

    def _read(self, spelling: str, unread: Unread) -> Content | None:
        """A small file's content. Any other file is moved on to its next phase."""
        if unread.open_since is not None:  # what a program keeps open may be a database
            status = self._folder.status(spelling)
            if status and is_in_use(self._folder, spelling, status.st_size):
                self._scanner.look([spelling])
                return None
        descriptor = self._folder.open(spelling)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode) or status.st_size > limits.FILE_BYTES:
                self._scanner.look([spelling])
                return None
            stamp = Stamp.of(status)
            open_since = self._states.now if unread.open_since is None else unread.open_since
            if _must_wait(descriptor, stamp, self._states.now - open_since):
                waiting = replace(unread, inode=stamp.inode, open_since=open_since)
                self._states.enter(spelling, waiting, _RETRY_SECONDS)
            elif is_stored_apart(descriptor, stamp.size):
                self._hash_large(spelling, replace(unread, inode=stamp.inode), descriptor, stamp)
            elif stamp.size > limits.SMALL_BYTES:
                return read_content(descriptor, stamp, self._private().lines, self._shared(unread))
            else:
                return read_content(descriptor, stamp, frozenset())
            return None
        finally:
            os.close(descriptor)

    def _hash_large(self, spelling: str, unread: Unread, descriptor: int, stamp: Stamp) -> None:
        if self._states.holds.get(spelling) == _NO_ROOM and stamp.size > self._store.room():
            return  # so that it is not hashed again for each try
        if _is_enough(self._sizes_being_read()):
            self._states.enter(spelling, Queued(unread, stamp.size), after=None)
            return
        lines, read_shared, own = self._private().lines, self._shared(unread), os.dup(descriptor)
        work = self._threads.submit(read_content, own, stamp, lines, read_shared, self._erased)
        self._wait_for(spelling, Reading(unread, stamp.size, work), own)

    def _shared(self, unread: Unread) -> Callable[[int, int], bytes] | None:
        """A way to read ranges of a file's last version, if that is a large one."""
        large, blob = self._store.large, unread.file.note.blob if unread.file else None
        layout = large.layout(blob) if blob else None
        return partial(large.read, layout) if layout else None

    def _sizes_being_read(self) -> list[int]:
        return [reading.size for reading in self._states.in_phase(Reading).values()]

    def _wait_for(self, spelling: str, reading: Reading, descriptor: int) -> None:
        """Look at another thread's work until it is done, and close the descriptor after it."""
        reading.work.add_done_callback(lambda _: os.close(descriptor))
        self._states.enter(spelling, reading, _POLL_SECONDS)

    def _start_queued(self) -> None:
        """Make queued files unread again, as many as the threads can be given."""
        queued, sizes = self._states.in_phase(Queued), self._sizes_being_read()
        while queued and not _is_enough(sizes):
            spelling, file = next(iter(queued.items()))
            self._states.enter(spelling, file.unread)
            sizes.append(file.size)

    def _finished_large(self) -> list[Read]:
        found = []
        for spelling, reading in list(self._states.in_phase(Reading).items()):
            if not reading.work.done():
                self._states.enter(spelling, reading, _POLL_SECONDS)
                continue
            self._states.leave(spelling)
            try:
                content = reading.work.result() or reading.storing
                if reading.storing and not self._store.large.has(content.blob):
                    raise ChangingError
                status = self._folder.status(spelling)
                if not status or Stamp.of(status) != content.stamp:
                    raise ChangingError
                found.append(Read(spelling, content, reading.unread, bool(reading.storing)))
            except ChangingError:
                self._states.enter(spelling, reading.unread, _RETRY_SECONDS)
            except OSError as error:
                if reading.storing:  # the trouble is the store's disk, so sync pauses
                    raise
                self._scanner.cannot_read(spelling, error)
        return found


def _is_enough(sizes: list[int]) -> bool:
    return len(sizes) >= _LARGE_AT_ONCE and sum(sizes) >= _BYTES_AT_ONCE


def _must_wait(descriptor: int, stamp: Stamp, waited: float) -> bool:
    """Whether a program is still writing the file, and is worth waiting for."""
    quiet = abs(time.time_ns() - stamp.changed)
    writing = has_writer(descriptor)
    if not writing and (writing is not None or quiet >= _QUIET_NANOSECONDS):
        return False
    is_growing = stamp.size > IN_MEMORY and quiet < _OPEN_WRITER_SECONDS * SECOND
    return waited < _OPEN_WRITER_SECONDS or is_growing
