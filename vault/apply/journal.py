"""The record of each file that is being replaced, and of what it displaced.

A writer that opened a file just before we replaced it goes on writing into the displaced one, so
that is kept for a while and looked at again.
"""

import errno
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from vault.capture.commit import Intake
from vault.capture.content import ChangingError, store_large, take_sample
from vault.folder.records import File, Files, Hold
from vault.folder.tree import OWN, Folder, Stamp
from vault.store.index import Index, encode
from vault.system.rename import has_writer, move_new

_LOOK_SECONDS, _LOOKS_AT_ONCE = 0.25, 20  # a save must not wait behind a thousand looks
_KEPT_SECONDS, _KEPT_BLIND_SECONDS = 1.0, 60.0  # longer where open files cannot be detected
_OPEN_WRITER_SECONDS = 10


class Swap(msgspec.Struct, frozen=True, array_like=True, gc=False):
    name: str  # in the temporary folder: the new file before the swap, the old one after
    old: File | None
    new: File | None
    done: bool = False


@dataclass
class Swaps:
    index: Index
    folder: Folder
    files: Files
    intake: Intake
    displaced: dict[str, tuple[Swap, float]] = field(default_factory=dict)
    _next_look: float = 0.0
    _unseen: list[str] = field(default_factory=list)  # in this round of looks

    def location(self, name: str) -> str:
        return f"{self.folder.temporary}/{name}"

    def record(self, swaps: Sequence[Swap]) -> None:
        rows = [(swap.name, encode(swap)) for swap in swaps]
        self.index.execute_many("REPLACE INTO swaps VALUES (?, ?)", rows)

    def finish(self, swaps: Sequence[Swap], failed: Sequence[Swap], now: float) -> None:
        kept = [msgspec.structs.replace(swap, done=True) for swap in swaps if swap.old]
        self.files.put([swap.new for swap in swaps if swap.new])
        self.files.forget([swap.old.note.path for swap in swaps if swap.old and not swap.new])
        self.record(kept)
        ended = [(swap.name,) for swap in swaps if not swap.old] + [(s.name,) for s in failed]
        self.index.execute_many("DELETE FROM swaps WHERE name = ?", ended)
        if kept and not self.displaced:
            self._next_look = now + _LOOK_SECONDS
        self.displaced.update((swap.name, (swap, now)) for swap in kept)

    def recover(self, now: float) -> None:
        """After a crash or an error, the temporary folder shows which swaps took place."""
        self.folder.temporary.mkdir(exist_ok=True)
        rows = self.index.column("SELECT data FROM swaps")
        swaps = [msgspec.msgpack.decode(row, type=Swap) for row in rows]
        self.displaced = {swap.name: (swap, now) for swap in swaps if swap.done}
        for swap in swaps:
            self._mend_exchange(swap)
        happened = {swap.name: self._took_place(swap) for swap in swaps if not swap.done}
        with self.index.transaction():
            made = [swap for swap in swaps if happened.get(swap.name)]
            self.finish(made, [swap for swap in swaps if happened.get(swap.name) is False], now)
        for name in os.listdir(self.folder.temporary):
            if name not in self.displaced and not name.endswith("~"):
                self.discard(name)

    def discard(self, name: str) -> None:
        with suppress(FileNotFoundError, IsADirectoryError):
            os.unlink(self.location(name))

    def due(self) -> float | None:
        return self._next_look if self.displaced else None

    def look_soon(self) -> None:
        self._next_look, self._unseen = 0.0, list(self.displaced)

    @property
    def is_looking(self) -> bool:
        return bool(self.displaced and self._unseen)

    def look(self, now: float) -> None:
        if not self.displaced or now < self._next_look:
            return
        self._unseen = self._unseen or list(self.displaced)
        batch, self._unseen = self._unseen[:_LOOKS_AT_ONCE], self._unseen[_LOOKS_AT_ONCE:]
        ended = []
        for swap, since in filter(None, map(self.displaced.get, batch)):
            with suppress(ChangingError):
                if self._is_over(swap, now - since):
                    ended.append(swap.name)
        if ended:
            with self.index.transaction():
                self.index.execute_many("DELETE FROM swaps WHERE name = ?", zip(ended))
            for name in ended:
                del self.displaced[name]
                self.discard(name)
        if self._unseen:
            return
        young = any(now - since < _OPEN_WRITER_SECONDS for _, since in self.displaced.values())
        self._next_look = now + _LOOK_SECONDS * (1 if young or not self.displaced else 8)

    def _mend_exchange(self, swap: Swap) -> None:
        """Where an exchange takes three renames, finish or undo one that was cut short."""
        if swap.old and os.path.lexists(aside := self.location(f"{swap.name}~")):
            if not os.path.lexists(self.location(swap.name)):
                os.rename(aside, self.location(swap.name))
                return
            with suppress(OSError):  # it stays where it is, and is never discarded
                folder, name = self.folder.parent(swap.old.spelling)
                move_new(aside, name, folder)

    def _took_place(self, swap: Swap) -> bool:
        try:
            inode = os.lstat(self.location(swap.name)).st_ino
        except FileNotFoundError:
            return swap.new is not None
        return not swap.new or inode != swap.new.stamp.inode

    def _is_over(self, swap: Swap, age: float) -> bool:
        assert swap.old
        spelling = f"{OWN}/tmp/{swap.name}"
        try:
            descriptor = os.open(
                self.location(swap.name), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            )
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ELOOP, errno.EACCES):
                raise  # such as too many open files, which says nothing about this one
            self.intake.holds.lift(spelling)
            return True
        try:
            writing = has_writer(descriptor)
            stamp = Stamp.of(os.fstat(descriptor))
            if stamp[:3] == swap.old.stamp[:3] and swap.old.certain:
                return not writing and age >= (
                    _KEPT_BLIND_SECONDS if writing is None else _KEPT_SECONDS
                )
            if not writing or age >= _OPEN_WRITER_SECONDS:
                self._commit_late_write(swap, descriptor, stamp, spelling)
            return False
        finally:
            os.close(descriptor)

    def _commit_late_write(self, swap: Swap, descriptor: int, stamp: Stamp, spelling: str) -> None:
        """Its parents are what the displaced file came from, so it merges like any other edit."""
        assert swap.old
        intake, base = self.intake, swap.old.note
        if (hold := intake.holds.all.get(spelling)) and hold.stamp == stamp:
            return
        sample = take_sample(descriptor, stamp)
        is_new = sample.blob != base.blob
        unscreened = is_new and intake.released.get(spelling) != sample.blob
        if unscreened and (
            private := intake.screen(sample, base.path, base, intake.private_blobs())
        ):
            reason = f"It was saved as {base.path} just as a peer's edit came. {private.reason}"
            intake.holds.put(spelling, Hold("late", reason, stamp, sample.blob))
            return
        if is_new and sample.data is None:
            store_large(intake.history.objects.store, descriptor, sample)
        with self.index.transaction():
            if is_new:
                change = intake.author.change(base, sample.blob, stamp.size, stamp.modified)
                blobs = {} if sample.data is None else {sample.blob: sample.data}
                [base] = intake.author.commit([[change]], blobs)
            swap = msgspec.structs.replace(swap, old=File(spelling, stamp, base, sample.certain))
            self.record([swap])
            intake.holds.lift(spelling)
        self.displaced[swap.name] = swap, self.displaced[swap.name][1]
