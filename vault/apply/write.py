"""Makes the folder match the notes: temporary file, flush, swap, record.

This is where a peer's save ends, once `history` has settled it into a note that is due.
"""

import errno
import os
import shutil
import stat
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from protocol import limits
from protocol.paths import folders_of, normal
from vault.apply.case import make_room
from vault.apply.inherit import Inheritance, mtime_for
from vault.apply.journal import Journal, Swap
from vault.apply.unpack import Outward, Unpacker, write_temporary
from vault.folder.databases import database_of, is_in_use
from vault.folder.holds import Hold
from vault.folder.records import File, Files
from vault.folder.scan import Scanner
from vault.folder.states import States
from vault.folder.tree import IN_MEMORY, Folder, Stamp
from vault.guards.accidents import EchoGuard
from vault.history.commits import History
from vault.history.edits import Note
from vault.system.durable import flush_all
from vault.system.exchange import create, exchange

_BATCH_FILES, _BATCH_BYTES = 1000, 16 * limits.MIB
_RETRIED_AT_ONCE = 100
_DISK_TROUBLE = (errno.ENOSPC, errno.EDQUOT, errno.EIO)  # these pause sync; others skip a path
_BAD_NAME = (errno.ENOENT, errno.EINVAL, errno.EILSEQ)  # as exFAT and SMB say of `Why?.md`
_NO_ROOM = Hold("unwritable", "It cannot be written: The disk is too full.")


class _Target(NamedTuple):
    """A note whose file can be replaced now."""

    note: Note
    old: File | None
    spelling: str


@dataclass(kw_only=True)
class Applier:
    history: History
    folder: Folder
    files: Files
    states: States
    scanner: Scanner
    journal: Journal
    unpacker: Unpacker
    echoes: EchoGuard
    inheritance: Inheritance
    waits_until: float = 0.0  # more of a peer's history is coming, so these notes are not the last

    def count(self) -> int:
        """How many notes are still to be written."""
        return self.history.notes.count_due() + len(self.unpacker)

    def due(self, now: float) -> float | None:
        if self.history.notes.due(1):
            return max(now, self.waits_until)
        return now + 0.01 if self.unpacker else None

    def retry(self) -> None:
        """Try unwritable notes again. A large one that was unpacked in vain waits for a rescan."""
        for spelling in self.states.all_held_as("unwritable")[:_RETRIED_AT_ONCE]:
            is_small = self.history.notes.get(normal(spelling)).size <= IN_MEMORY
            if is_small or self.states.holds[spelling] == _NO_ROOM:
                self.scanner.retry_write(spelling)

    def step(self) -> None:
        """Write one batch of the notes that are due."""
        if self.states.now < self.waits_until:
            return
        self.unpacker.offer_finished()
        if not (notes := self.history.notes.due(_BATCH_FILES)):
            return
        deletions = [note for note in notes if not note.blob]
        if 0 < len(deletions) < len(notes) and self._may_make_way(deletions, notes):
            notes = deletions
        with self.history.index.transaction():
            swaps = self._prepare(self._plan(notes))
            self.journal.record(swaps)
        if not swaps:
            return
        new = [swap.file for swap in swaps if not swap.old]
        self.inheritance.make_folders(new)
        if self.folder.ignores_case:
            make_room(self.folder, self.history.notes, [file.spelling for file in new])
        made, failed = [], []
        for swap in swaps:
            if done := self._swap(swap):
                made.append(done)
            else:
                failed.append(swap)
        self._flush_folders(made)
        with self.history.index.transaction():
            self.journal.finish(made, failed)
            self.history.notes.block(swap.file.note.path for swap in failed)
            self.scanner.look([swap.file.spelling for swap in failed])
        for swap in failed:
            self.journal.discard(swap.name)
        self.echoes.written(
            [swap.new.note.path for swap in made if swap.old and swap.new], self.states.now
        )

    def _may_make_way(self, deletions: list[Note], notes: list[Note]) -> bool:
        """Whether deletions may free room or a name for the other notes, and so must go first.

        Most renames do neither, so both of their halves share a batch and its flushes.
        """
        heads = self.history.versions.get(head for note in deletions for head in note.heads)
        if self.folder.ignores_case or not all(head.moved for head in heads):
            return True
        paths = {note.path for note in notes}
        return any(top in paths for path in paths for top in folders_of(path))

    def _plan(self, notes: list[Note]) -> list[_Target]:
        """The notes whose files must change now. The rest are recorded as written or blocked."""
        plan, relabelled, absent, blocked = [], [], [], []
        size, unfetched = 0, self.history.objects.absent(note.blob for note in notes if note.blob)
        for note in notes:
            if size > _BATCH_BYTES:
                break
            old = self.files.get(note.path)
            spelling = old.spelling if old else self.folder.spell(note.path)
            if old and old.note.blob == note.blob:
                relabelled.append(msgspec.structs.replace(old, note=note))
            elif not old and not note.blob:
                absent.append(note.path)
            elif note.blob in unfetched:
                self._wait_for_bytes(note, spelling)
                blocked.append(note.path)
                continue
            elif target := self._target(note, old, spelling):
                plan.append(target)
                size += note.size if note.size <= IN_MEMORY else 0
                continue
            else:
                blocked.append(note.path)
                continue
            if self.states.held_as(spelling) == "unwritable":
                self.states.lift(spelling)
        self.files.put(relabelled)
        self.files.forget(absent)
        self.history.notes.block(blocked)
        return plan

    def _wait_for_bytes(self, note: Note, spelling: str) -> None:
        """Hold a note whose blob cannot be fetched for lack of room, and only while that lasts."""
        fits = self.history.objects.store.has_room_for(note.blob or "", note.size)
        if not fits and spelling not in self.states.holds:
            self.states.hold(spelling, _NO_ROOM)
        elif fits and self.states.holds.get(spelling) == _NO_ROOM:
            self.states.lift(spelling)

    def _target(self, note: Note, old: File | None, spelling: str) -> _Target | None:
        """Where a note goes, or None if it must wait: bytes in no commit are committed first."""
        if self.scanner.ignore.file(note.path) or database_of(self.folder, spelling):
            return None
        try:
            status = self.folder.status(spelling)
            if status and stat.S_ISDIR(status.st_mode) and not old:
                if not self.folder.remove_if_empty(spelling):
                    raise IsADirectoryError(errno.EISDIR, "A folder has its name")
                status = None
        except OSError as error:
            self._cannot_write(spelling, error)
            return None
        found = Stamp.of(status) if status else None
        is_changed = found != (old.stamp if old else None)
        if is_changed or (found and is_in_use(self.folder, spelling, found.size)):
            self.scanner.look([spelling])
            return None
        if self._lacks_room(note):
            self.states.hold(spelling, _NO_ROOM)
            return None
        return _Target(note, old, spelling)

    def _lacks_room(self, note: Note) -> bool:
        """Whether a large file would not fit. To try would fill the disk and stop the notes too."""
        is_to_unpack = note.size > IN_MEMORY and note.path not in self.unpacker
        return is_to_unpack and note.size > shutil.disk_usage(self.folder.root).free

    def _prepare(self, plan: list[_Target]) -> list[Swap]:
        """Write and flush the temporary files. A large one is left out until it is ready."""
        small = [t.note.blob for t in plan if t.note.blob and t.note.size <= IN_MEMORY]
        blobs = self.history.objects.read_many(small)
        touched = [t.note for t in plan] + [t.old.note for t in plan if t.old]
        self.history.versions.get(head for note in touched for head in note.heads)  # in one query
        for note, old, _ in plan:
            if old:
                self.inheritance.before_replacing(old, note)
        swaps, unflushed = [], []
        for note, old, spelling in plan:
            name, stamp = os.urandom(8).hex(), None
            if note.blob in blobs:
                location, data = self.journal.location(name), [blobs[note.blob]]
                stamp = write_temporary(location, data, self._outward(note, old), durable=False)
                unflushed.append(location)
            elif note.blob:
                unpacked = self.unpacker.take(note, self._outward(note, old), is_new=not old)
                if not unpacked:
                    self.history.notes.block([note.path])
                    continue
                name, stamp = unpacked
            new = File(spelling, stamp, note, certain=False) if stamp else None
            swaps.append(Swap(name, old, new))
        flush_all(unflushed)
        return swaps

    def _outward(self, note: Note, old: File | None) -> Outward:
        return Outward(mtime_for(note, old), self.inheritance.traits_for(note, old))

    def _swap(self, swap: Swap) -> Swap | None:
        """Put a temporary file in its place. Returns the swap as made, or None if it failed."""
        spelling, temporary = swap.file.spelling, self.journal.location(swap.name)
        try:
            folder, name = self.folder.parent(spelling, create=not swap.old)
            if swap.old:  # the flush took a while, and another note may have the name by now
                there = os.stat(name, dir_fd=folder, follow_symlinks=False)
                if not Stamp.of(there).is_renamed(swap.old.stamp):
                    return None
            if not swap.new:
                os.rename(name, temporary, src_dir_fd=folder)
            elif swap.old:
                exchange(temporary, name, folder)
            else:
                create(temporary, name, folder)
        except FileExistsError as error:
            self.folder.listings.forget()
            if not self.folder.status(spelling):
                error.strerror = "Another file has its name, but for case"
                self._cannot_write(spelling, error)
            return None
        except OSError as error:
            if not swap.old and error.errno in _BAD_NAME and os.path.exists(temporary):
                error.strerror = "This disk does not allow its name. Rename it on another member"
            elif isinstance(error, FileNotFoundError):
                return None
            self._cannot_write(spelling, error)
            return None
        self.states.lift(spelling)
        if not swap.new:
            return swap
        try:
            stamp = Stamp.of(os.stat(name, dir_fd=folder, follow_symlinks=False))
        except OSError:
            return swap
        if not stamp.is_renamed(swap.new.stamp):  # it has been written to already
            return swap
        return Swap(swap.name, swap.old, File(spelling, stamp, swap.new.note))

    def _flush_folders(self, made: list[Swap]) -> None:
        self.folder.listings.forget()
        changed = {swap.file.spelling.rpartition("/")[0] for swap in made}
        # The folders above a new file may be new too.
        new = [swap.file.spelling for swap in made if not swap.old]
        above = {top for spelling in new for top in ("", *folders_of(spelling))}
        flush_all([self.folder.root / folder for folder in above | changed])

    def _cannot_write(self, spelling: str, error: OSError) -> None:
        if error.errno in _DISK_TROUBLE:
            raise error
        self.states.hold(spelling, Hold("unwritable", f"It cannot be written: {error.strerror}."))
