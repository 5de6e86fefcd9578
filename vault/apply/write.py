"""Makes the folder match the notes: temporary file, flush, swap, record."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, NamedTuple

import msgspec

from protocol import limits
from protocol.paths import normal
from vault.apply.journal import Swap, Swaps
from vault.capture.content import IN_MEMORY
from vault.folder.records import File, Files, Hold, Holds
from vault.folder.scan import Survey
from vault.folder.tree import Folder, Stamp
from vault.guards.accidents import EchoGuard
from vault.history.commits import History
from vault.history.edits import Note
from vault.system.durable import flush, flush_file_system
from vault.system.rename import exchange, move_new

_BATCH_FILES, _BATCH_BYTES = 1000, 16 * limits.MIB
_FLUSHED_ONE_BY_ONE, _RETRIED_AT_ONCE = 8, 100
_DISK_TROUBLE = (errno.ENOSPC, errno.EDQUOT, errno.EIO)  # these pause sync; others skip a path
_NO_ROOM = Hold("unwritable", "It cannot be written: The disk is too full.")


class _Target(NamedTuple):
    """A note whose file can be replaced now."""

    note: Note
    old: File | None
    spelling: str
    mode: int | None  # None for a new file


@dataclass
class WriteOut:
    history: History
    folder: Folder
    files: Files
    holds: Holds
    survey: Survey
    swaps: Swaps
    echoes: EchoGuard
    extracting: dict[str, tuple[Note, str, Future[Stamp]]] = field(default_factory=dict)
    _offered: set[str] = field(default_factory=set)
    _thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "extract"))

    def abandon(self) -> None:
        """Drop unfinished work. `Swaps.recover` clears its temporary files."""
        for _, _, work in self.extracting.values():
            if not work.cancel():
                work.exception()
        self.extracting.clear()

    def due(self, now: float) -> float | None:
        return now if self.files.due(1) else now + 0.01 if self.extracting else None

    def retry(self) -> None:
        """A large file that was unpacked in vain waits for the next rescan instead."""
        for spelling in self.holds.of_kind("unwritable")[:_RETRIED_AT_ONCE]:
            is_small = self.history.heads.note(normal(spelling)).size <= IN_MEMORY
            if is_small or self.holds.all[spelling] == _NO_ROOM:
                self.survey.retry_write(spelling)

    def step(self, now: float) -> None:
        for path, (_, name, work) in list(self.extracting.items()):
            if work.done() and not self.files.is_due(path):
                if name in self._offered:  # it had its turn, and is not wanted after all
                    del self.extracting[path]
                    self.swaps.discard(name)
                self._offered ^= {name}
                self.files.unblock(path)
        if not (notes := self.files.due(_BATCH_FILES)):
            return
        # A deletion may free a name, so deletions get a batch of their own.
        notes = [note for note in notes if bool(note.blob) == bool(notes[0].blob)]
        with self.history.index.transaction():
            swaps = self._prepare(self._plan(notes))
            self.swaps.record(swaps)
        if not swaps:
            return
        made, failed = [], []
        for swap in swaps:
            if done := self._swap(swap):
                made.append(done)
            else:
                failed.append(swap)
        self._flush_folders(made)
        with self.history.index.transaction():
            self.swaps.finish(made, failed, now)
            self.files.block(_file(swap).note.path for swap in failed)
            self.survey.look([_file(swap).spelling for swap in failed])
        for swap in failed:
            self.swaps.discard(swap.name)
        self.echoes.written([swap.new.note.path for swap in made if swap.old and swap.new], now)

    def _plan(self, notes: list[Note]) -> list[_Target]:
        plan, relabelled, absent, blocked = [], [], [], []
        size = 0
        for note in notes:
            if size > _BATCH_BYTES:
                break
            old = self.files.get(note.path)
            spelling = old.spelling if old else self.folder.spell(note.path)
            if old and old.note.blob == note.blob:
                relabelled.append(msgspec.structs.replace(old, note=note))
            elif not old and not note.blob:
                absent.append(note.path)
            elif target := self._target(note, old, spelling):
                plan.append(target)
                size += note.size if note.size <= IN_MEMORY else 0
                continue
            else:
                blocked.append(note.path)
                continue
            if self.holds.kind(spelling) == "unwritable":
                self.holds.lift(spelling)
        self.files.put(relabelled)
        self.files.forget(absent)
        self.files.block(blocked)
        return plan

    def _target(self, note: Note, old: File | None, spelling: str) -> _Target | None:
        """None if it must wait. Bytes that are in no commit are committed first."""
        if self.survey.ignore.file(note.path):
            return None
        try:
            status = self.folder.status(spelling)
            if status and stat.S_ISDIR(status.st_mode) and not old:
                self.folder.prune(spelling)
                if status := self.folder.status(spelling):
                    raise IsADirectoryError(errno.EISDIR, "A folder has its name")
        except OSError as error:
            self._cannot_write(spelling, error)
            return None
        if (status and Stamp.of(status)) != (old and old.stamp):
            self.survey.look([spelling])
            return None
        if self._lacks_room(note):
            self.holds.put(spelling, _NO_ROOM)
            return None
        # Not setuid or setgid: the bytes are a peer's.
        return _Target(note, old, spelling, status.st_mode & 0o777 if status else None)

    def _lacks_room(self, note: Note) -> bool:
        """To try a large file would fill the disk, and stop the notes too."""
        is_to_unpack = note.size > IN_MEMORY and note.path not in self.extracting
        return is_to_unpack and note.size > shutil.disk_usage(self.folder.root).free

    def _prepare(self, plan: list[_Target]) -> list[Swap]:
        small = [note.blob for note, *_ in plan if note.blob and note.size <= IN_MEMORY]
        blobs = self.history.objects.read_many(small)
        is_bulk = len(small) > _FLUSHED_ONE_BY_ONE
        swaps = []
        for note, old, spelling, mode in plan:
            name, stamp = os.urandom(8).hex(), None
            if note.blob in blobs:
                with self._temporary(name, note, mode, durable=not is_bulk) as file:
                    file.write(blobs[note.blob])
                stamp = Stamp.of(os.lstat(self.swaps.location(name)))
            elif note.blob:
                if not (extracted := self._extract(note, name, mode)):
                    self.files.block([note.path])
                    continue
                name, stamp = extracted
            swaps.append(Swap(name, old, stamp and File(spelling, stamp, note, certain=False)))
        if is_bulk:
            flush_file_system(self.folder.temporary)
        return swaps

    def _extract(self, note: Note, name: str, mode: int | None) -> tuple[str, Stamp] | None:
        """A large file is unpacked on another thread. None until it is ready."""
        if note.path in self.extracting:
            started, earlier, work = self.extracting[note.path]
            if not work.done():
                return None
            del self.extracting[note.path]
            self._offered.discard(earlier)
            if started.blob == note.blob:
                return earlier, work.result()
            self.swaps.discard(earlier)
        staged = self.history.objects.staged.get(note.blob or "")

        def unpack() -> Stamp:
            with self._temporary(name, note, mode, durable=True) as file:
                file.writelines(
                    staged[1:] if staged else self.history.objects.store.stream(note.blob or "")
                )
            return Stamp.of(os.lstat(self.swaps.location(name)))

        self.extracting[note.path] = note, name, self._thread.submit(unpack)
        return None

    @contextmanager
    def _temporary(
        self, name: str, note: Note, mode: int | None, *, durable: bool
    ) -> Iterator[IO[bytes]]:
        with open(self.swaps.location(name), "xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            yield file
            file.flush()
            os.utime(file.fileno(), ns=(note.saved, note.saved))
            if durable:
                flush(file.fileno())

    def _swap(self, swap: Swap) -> Swap | None:
        spelling, temporary = _file(swap).spelling, self.swaps.location(swap.name)
        try:
            folder, name = self.folder.parent(spelling, create=not swap.old)
            if not swap.new:
                os.rename(name, temporary, src_dir_fd=folder)
            else:
                (exchange if swap.old else move_new)(temporary, name, folder)
        except FileExistsError as error:
            self.folder.forget_listings()
            if not self.folder.status(spelling):
                error.strerror = "Another file has its name, but for case"
                self._cannot_write(spelling, error)
            return None
        except FileNotFoundError:
            return None
        except OSError as error:
            self._cannot_write(spelling, error)
            return None
        self.holds.lift(spelling)
        if not swap.new:
            return swap
        try:
            stamp = Stamp.of(os.stat(name, dir_fd=folder, follow_symlinks=False))
        except OSError:
            return swap
        if stamp[:3] != swap.new.stamp[:3]:  # it has been written to already
            return swap
        return Swap(swap.name, swap.old, File(spelling, stamp, swap.new.note))

    def _flush_folders(self, made: list[Swap]) -> None:
        self.folder.forget_listings()
        above = {_file(swap).spelling.rpartition("/")[0]: swap for swap in made}
        for folder, swap in above.items():
            if not swap.new:
                self.folder.prune(folder)
        if len(above) > _FLUSHED_ONE_BY_ONE:
            flush_file_system(self.folder.root)
            return
        for folder, swap in above.items():
            self.folder.flush_folder(folder)
            while folder and not swap.old:  # the folders above a new file may be new too
                folder = folder.rpartition("/")[0]
                self.folder.flush_folder(folder)

    def _cannot_write(self, spelling: str, error: OSError) -> None:
        if error.errno in _DISK_TROUBLE:
            raise error
        self.holds.put(spelling, Hold("unwritable", f"It cannot be written: {error.strerror}."))


def _file(swap: Swap) -> File:
    file = swap.new or swap.old
    assert file
    return file
