"""Compares the folder with its records, by status alone, and marks files as unread or gone.

A save goes on from here by its state: `capture.commit` takes each file that is `Unread`.
"""

import os
import stat
from collections.abc import Iterable

from msgspec.structs import replace

from protocol import limits
from protocol.obsidian import SETTINGS_FOLDERS
from protocol.paths import is_hidden, normal, path_fault
from vault.folder.databases import IN_USE, database_of, is_in_use
from vault.folder.holds import (
    ACCIDENTS,
    REMOVED,
    UNDONE_BY_RESTORE,
    WAS_IGNORED,
    unreadable,
    unsyncable,
)
from vault.folder.ignore import Ignore
from vault.folder.ignore_file import IgnoreFile
from vault.folder.ignored import Ignored
from vault.folder.records import File, Files
from vault.folder.states import Gone, Queued, Reading, Risky, Slowed, States, Unread, Unsure
from vault.folder.tree import Folder, Stamp
from vault.history.notes import Notes
from vault.store.index import Index


class Scanner:
    def __init__(
        self, index: Index, folder: Folder, files: Files, states: States, ignore_file: IgnoreFile
    ) -> None:
        self._index, self._folder, self._files, self._states = index, folder, files, states
        self._notes, self._ignore_file = Notes(index), ignore_file
        self._ignored = Ignored(index, folder, states, ignore_file)

    @property
    def ignore(self) -> Ignore:
        return self._ignore_file.rules

    def reload_ignore(self) -> bool:
        """Bring the ignore rules up to date. True if they have changed, and a rescan is due.

        It is called before any file is read, so that a new pattern covers the next save.
        """
        before, rules = self.ignore, self._ignore_file.read(self._states.now)
        if rules is before:
            return False
        for kind in (Unread, Queued, Reading, Gone, Risky):
            for spelling in list(self._states.in_phase(kind)):
                self._states.leave(spelling)
        try:
            # What went while it was ignored was not seen to go, so it is no deletion.
            ignored = [f for f in self._files.under("") if before.file(f.note.path)]
            gone = [f for f in ignored if not os.path.lexists(self._folder.root / f.spelling)]
            with self._index.transaction():
                self._files.forget([file.note.path for file in gone])
        finally:
            self._ignore_file.apply(rules)
        return True

    def look(self, hints: Iterable[str]) -> None:
        """Look at each file or folder that may have changed; "" is the whole vault."""
        for spelling in hints:
            if not spelling:
                self._look_inside("", walk=True)
                self._ignored.forget_the_unseen()
            elif not is_hidden(spelling):
                is_folder = self._look_at(spelling)
                if is_folder or self._was_folder(normal(spelling)):
                    self._look_inside(spelling, walk=is_folder)

    def look_again(self) -> None:
        """Look at the files that were put off until now."""
        for spelling, _ in [*self._states.ripe(Unsure), *self._states.ripe(Slowed)]:
            self._states.leave(spelling)
            self.look([spelling])

    def cannot_read(self, spelling: str, error: OSError) -> None:
        """Hold a file that gave an error. Unreadable means unknown, never deleted."""
        self._states.leave(spelling)
        self._states.hold(spelling, unreadable(error))

    def retry_write(self, spelling: str) -> None:
        """Give the note its turn again, if this file kept it from being written."""
        if not path_fault(path := normal(spelling)):
            self._notes.unblock(path)

    def _was_folder(self, path: str) -> bool:
        return _may_hold_files(path) and self._files.any_under(path)

    def _look_at(self, spelling: str) -> bool:
        """Compare one name with its record. True if it is a folder."""
        path = normal(spelling)
        try:
            status = self._folder.status(spelling)
        except OSError as error:
            if not self.ignore.file(path):
                self.cannot_read(spelling, error)
            return False
        is_folder = bool(status and stat.S_ISDIR(status.st_mode))
        file = None if path_fault(path) else self._files.get(path)
        if self.ignore.file(path):
            self._states.clear(spelling)
            if status:
                self._ignored.remember(spelling, status)
        elif self._ignored.holds(spelling, status, file):
            pass
        elif not is_folder and (database := database_of(self._folder, spelling)):
            self._states.clear(spelling)
            self._look_at(database)
        elif not status or is_folder:
            self._saw_nothing(spelling, file if file and file.spelling == spelling else None)
        elif why := self._why_unsyncable(spelling, status, file):
            self._states.leave(spelling)
            self._states.hold(spelling, unsyncable(why))
        elif is_in_use(self._folder, spelling, status.st_size):
            self._states.leave(spelling)
            if not (hold := self._states.holds.get(spelling)) or not hold.blob:
                self._states.hold(spelling, IN_USE)
        else:
            self._saw_file(spelling, Stamp.of(status), file)
        return is_folder

    def _look_inside(self, top: str, walk: bool) -> None:
        """Compare a folder with the records below it. Without `walk`, the folder has gone."""
        trusted = self._trusted_stamps(top)
        gone = self._states.in_phase(Gone)
        waiting = [top] if walk else []
        while waiting:
            folder = waiting.pop()
            if folder and self._ignored.keeps_folder(folder):
                continue
            try:
                entries = self._folder.entries(folder)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                self.cannot_read(folder, error)
                trusted.pop(folder, None)
                continue
            for spelling, status in entries:
                if status and stat.S_ISDIR(status.st_mode):
                    if spelling.count("/") <= 2 * limits.PATH_DEPTH:
                        if spelling in trusted:  # it was a file, or is held
                            del trusted[spelling]
                            self._look_at(spelling)
                        waiting.append(spelling)
                elif not status or trusted.pop(spelling, None) != Stamp.of(status):
                    self._look_at(spelling)
                elif spelling in gone:  # its folder went and came back
                    self._states.leave(spelling)
        for spelling in trusted:  # those that the walk did not find
            if not is_hidden(spelling):  # a late write is held under our own folder
                self._look_at(spelling)

    def _trusted_stamps(self, top: str) -> dict[str, Stamp | None]:
        """Each known file below a folder, with the stamp that would prove it unchanged, if any."""
        stamps: dict[str, Stamp | None] = {}
        if not top or _may_hold_files(normal(top)):
            for file in self._files.under(normal(top)):
                stamps[file.spelling] = file.stamp if file.certain else None
        prefix = f"{top}/" if top else ""
        return stamps | {held: None for held in self._states.holds if held.startswith(prefix)}

    def _why_unsyncable(
        self, spelling: str, status: os.stat_result, file: File | None
    ) -> str | None:
        if not stat.S_ISREG(status.st_mode):
            return "it is a symlink" if stat.S_ISLNK(status.st_mode) else "it is not a regular file"
        if fault := path_fault(normal(spelling)):
            return fault
        if status.st_size > limits.FILE_BYTES:
            return f"it is over {limits.FILE_BYTES // limits.GIB} GiB"
        if file and file.spelling != spelling and self._exists(file.spelling):
            return "another file has its name in another Unicode form"
        return None

    def _saw_file(self, spelling: str, stamp: Stamp, file: File | None) -> None:
        states = self._states
        phase, hold = states.phase(spelling), states.holds.get(spelling)
        if file and isinstance(states.phase(file.spelling), Gone):  # it is back, in some spelling
            states.leave(file.spelling)
        if file and file.certain and (file.spelling, file.stamp) == (spelling, stamp):
            if hold and hold.kind != "unwritable":
                self._lift(spelling)
        elif (hold and hold.stamp == stamp) or (isinstance(phase, Risky) and phase.stamp == stamp):
            return
        elif isinstance(phase, Unread):
            states.enter(spelling, replace(phase, inode=stamp.inode))  # its writer may be done
        elif isinstance(phase, Risky | Gone):
            states.enter(spelling, Unread(file, stamp.inode, risky_since=phase.since))
        elif not isinstance(phase, Queued | Reading | Slowed):  # these are looked at again anyway
            states.enter(spelling, Unread(file, stamp.inode))

    def _saw_nothing(self, spelling: str, file: File | None) -> None:
        states, hold = self._states, self._states.holds.get(spelling)
        is_held_change = hold and hold.stamp and hold.kind in ("private", *ACCIDENTS)
        if file and (is_held_change or hold == WAS_IGNORED):
            # Whoever takes a held file away means the held change, not the note on every member.
            states.hold(spelling, hold := REMOVED)
        is_held_deletion = bool(file and hold and hold.kind in UNDONE_BY_RESTORE and not hold.stamp)
        if hold and not is_held_deletion and hold.kind != "unwritable":
            self._lift(spelling)
        if not file:
            states.leave(spelling)
            if not hold:
                self.retry_write(spelling)
        elif not isinstance(states.phase(spelling), Gone):
            states.enter(spelling, Gone(file, states.now), after=None if is_held_deletion else 0)

    def _exists(self, spelling: str) -> bool:
        try:
            return bool(self._folder.status(spelling))
        except OSError:
            return True

    def _lift(self, spelling: str) -> None:
        self._states.lift(spelling)
        self.retry_write(spelling)


def _may_hold_files(folder: str) -> bool:
    return folder in SETTINGS_FOLDERS or not path_fault(folder)
