"""The table of swaps: each file that is being replaced, and what it displaced."""

import os
import posixpath
import stat
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from vault.folder.records import File, Files
from vault.folder.states import Displaced, States
from vault.folder.trail import Trail
from vault.folder.tree import TEMPORARY, Folder, Stamp
from vault.store.index import Index, encode
from vault.system.exchange import undo_create, undo_exchange
from vault.system.rename import move_new


class Swap(msgspec.Struct, frozen=True, array_like=True, gc=False):
    name: str  # in the temporary folder: the new file before the swap, the old one after
    old: File | None
    new: File | None
    done: bool = False

    @property
    def file(self) -> File:
        """The file that it writes or, for a deletion, removes."""
        file = self.new or self.old
        assert file
        return file


class Journal:
    def __init__(
        self, index: Index, folder: Folder, files: Files, states: States, trail: Trail
    ) -> None:
        self._trail = trail
        self._index, self._folder, self._files, self._states = index, folder, files, states

    def location(self, name: str) -> str:
        return f"{self._folder.temporary}/{name}"

    def record(self, swaps: Sequence[Swap]) -> None:
        """Record swaps before they are made."""
        rows = [(swap.name, encode(swap)) for swap in swaps]
        self._index.execute_many("REPLACE INTO swaps VALUES (?, ?)", rows)

    def finish(self, made: Sequence[Swap], failed: Sequence[Swap]) -> None:
        """Record the outcome. Each displaced file is left for `capture.late_writes` to look at."""
        displacing = [msgspec.structs.replace(swap, done=True) for swap in made if swap.old]
        self._files.put([swap.new for swap in made if swap.new])
        self._files.forget([swap.file.note.path for swap in made if not swap.new])
        self._trail.add([(s.old.note, s.new.note if s.new else None) for s in made if s.old])
        self._trail.add_created([swap.new.note for swap in made if swap.new and not swap.old])
        self.record(displacing)
        self._delete([swap.name for swap in made if not swap.old] + [swap.name for swap in failed])
        self._keep_displaced(displacing)

    def written_late(self, file: File) -> None:
        """Record the version that a displaced file now holds."""
        self.record([Swap(posixpath.basename(file.spelling), file, None, done=True)])
        in_its_place = self._files.get(file.note.path)
        self._trail.add([(file.note, in_its_place.note if in_its_place else None)], is_late=True)

    def drop(self, spellings: list[str]) -> None:
        """Delete displaced files."""
        names = list(map(posixpath.basename, spellings))
        with self._index.transaction():
            self._delete(names)
            for spelling in spellings:
                self._states.clear(spelling)
        for name in names:
            self.discard(name)

    def recover(self) -> None:
        """Find out, from the temporary folder, which swaps took place before a crash or error."""
        self._folder.temporary.mkdir(exist_ok=True)
        rows = self._index.column("SELECT data FROM swaps")
        swaps = [msgspec.msgpack.decode(row, type=Swap) for row in rows]
        self._keep_displaced([swap for swap in swaps if swap.done])
        made: list[Swap] = []
        failed: list[Swap] = []
        for swap in swaps:
            self._mend_exchange(swap)
            self._mend_creation(swap)
            if not swap.done:
                (made if self._took_place(swap) else failed).append(swap)
        with self._index.transaction():
            self.finish(made, failed)
        for name in os.listdir(self._folder.temporary):
            spelling = f"{TEMPORARY}/{name}"
            if self._states.phase(spelling) or name.endswith("~"):
                continue
            if spelling in self._states.holds:
                self._bring_into_view(spelling, f"late write {name}.md")
            else:
                self.discard(name)

    def forget_all(self) -> None:
        self._index.execute("DELETE FROM swaps")

    def discard(self, name: str) -> None:
        """Delete a temporary file. A folder that a swap displaced stays: it is the user's."""
        location = self.location(name)
        with suppress(FileNotFoundError):
            if not stat.S_ISDIR(os.lstat(location).st_mode):
                os.unlink(location)

    def _bring_into_view(self, held: str, spelling: str) -> None:
        """Make a held late write a held note, as the record of its swap went with the index."""
        self._states.hold(
            spelling, msgspec.structs.replace(self._states.holds[held], kind="private")
        )
        move_new(f"{self._folder.root}/{held}", f"{self._folder.root}/{spelling}")
        self._states.clear(held)

    def _delete(self, names: list[str]) -> None:
        self._index.execute_many("DELETE FROM swaps WHERE name = ?", zip(names))

    def _keep_displaced(self, swaps: Sequence[Swap]) -> None:
        for swap in swaps:
            assert swap.old
            displaced = Displaced(swap.old, self._states.now)
            self._states.enter(f"{TEMPORARY}/{swap.name}", displaced)

    def _mend_exchange(self, swap: Swap) -> None:
        """Where an exchange takes several steps, finish or undo one that was cut short."""
        if swap.old and os.path.lexists(aside := self.location(f"{swap.name}~")):
            if not os.path.lexists(self.location(swap.name)):
                os.rename(aside, self.location(swap.name))
                return
            with suppress(OSError):  # it stays where it is, and is never discarded
                folder, name = self._folder.parent(swap.old.spelling)
                undo_exchange(self.location(swap.name), name, folder)

    def _mend_creation(self, swap: Swap) -> None:
        """Where a new file is copied into place, remove a copy that was cut short."""
        if not swap.old and os.path.lexists(self.location(swap.name)):
            with suppress(OSError):
                folder, name = self._folder.parent(swap.file.spelling)
                undo_create(self.location(swap.name), name, folder)

    def _took_place(self, swap: Swap) -> bool:
        """Go by size and mtime too, as exFAT numbers its files anew each time it is mounted."""
        try:
            found = Stamp.of(os.lstat(self.location(swap.name)))
        except FileNotFoundError:
            return swap.new is not None
        if not swap.new:
            return True
        ours = swap.new.stamp
        is_alike = (found.size, found.modified) == (ours.size, ours.modified)
        return found.inode != ours.inode and not is_alike
