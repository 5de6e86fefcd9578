"""Compares the folder with what is known of it, by status alone. It reads no file."""

import os
import stat
from collections.abc import Iterable

from protocol import limits
from protocol.errors import LoremeshError
from protocol.paths import is_dot_path, normal, path_fault
from vault.folder.ignore import IGNORE_FILE, Ignore
from vault.folder.records import File, Files, Hold, Holds
from vault.folder.tree import Folder, Stamp
from vault.store.index import Index


class Survey:
    def __init__(self, index: Index, folder: Folder, files: Files, holds: Holds) -> None:
        self._index, self._folder, self._files, self._holds = index, folder, files, holds
        self.ignore = Ignore(index.fact("ignore") or "")
        self._ignore_stamp: Stamp | None = Stamp(0, 0, 0, 0)
        self.changed: dict[str, float] = {}  # spelling -> when to read it
        self.missing: dict[str, File] = {}  # by path; it was on this disk and has gone
        self.newly_missing: list[str] = []
        self.rechecks: dict[str, float] = {}  # spelling -> when its stamp can be trusted
        self.slowed: dict[str, float] = {}  # spelling -> when it may be read again

    def reload_ignore(self) -> bool:
        """Called before any file is read, so that a new pattern covers the next save."""
        source = self._folder.root / IGNORE_FILE
        stamp = Stamp.of(source.stat()) if source.exists() else None
        if stamp == self._ignore_stamp:
            return False
        try:
            text = source.read_text("utf-8-sig") if stamp and source.is_file() else ""
        except UnicodeDecodeError:  # a pattern that is misread would let its files go out
            raise LoremeshError(f"Sync is paused until {IGNORE_FILE} is saved as UTF-8.") from None
        if changed := text != self.ignore.text:
            ignore = Ignore(text)
            ignored = [f for f in self._files.under("") if self.ignore.file(f.note.path)]
            with self._index.transaction():
                # What went while it was ignored was not seen to go, so it is no deletion.
                gone = [f for f in ignored if not os.path.lexists(self._folder.root / f.spelling)]
                self._files.forget([file.note.path for file in gone])
                self._index.set_fact("ignore", text)
            self.ignore = ignore
            self.changed.clear()
            self.missing.clear()
        self._ignore_stamp = stamp
        return changed

    def retry_write(self, spelling: str) -> None:
        if not path_fault(path := normal(spelling)):
            self._files.unblock(path)

    def look_again(self, now: float) -> None:
        for waiting in (self.rechecks, self.slowed):
            if ripe := [spelling for spelling, at in waiting.items() if at <= now]:
                for spelling in ripe:
                    del waiting[spelling]
                self.look(ripe)

    def look(self, hints: Iterable[str]) -> None:
        """A hint is a file or folder that may have changed; "" is the whole vault."""
        for spelling in hints:
            if not spelling:
                self._look_inside("", walk=True)
            elif not is_dot_path(spelling):
                is_folder = self._look_at(spelling)
                if is_folder or self._was_folder(normal(spelling)):
                    self._look_inside(spelling, walk=is_folder)

    def _was_folder(self, path: str) -> bool:
        return not path_fault(path) and self._files.any_under(path)

    def _look_at(self, spelling: str) -> bool:
        """True if it is a folder."""
        try:
            status = self._folder.status(spelling)
        except OSError as error:
            if not self.ignore.file(normal(spelling)):
                self.cannot_read(spelling, error)
            return False
        path = normal(spelling)
        file = None if path_fault(path) else self._files.get(path)
        self._compare(spelling, path, status, file)
        return bool(status and stat.S_ISDIR(status.st_mode))

    def _look_inside(self, top: str, walk: bool) -> None:
        known = {}
        if not top or not path_fault(normal(top)):
            known = {
                file.spelling: file.certain and file.stamp
                for file in self._files.under(normal(top))
            }
        prefix = f"{top}/" if top else ""
        known |= {held: False for held in self._holds.all if held.startswith(prefix)}
        waiting = [top] if walk else []
        while waiting:
            folder = waiting.pop()
            if folder and self.ignore.folder(normal(folder)):
                continue
            try:
                entries = self._folder.entries(folder)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                self.cannot_read(folder, error)
                known.pop(folder, None)
                continue
            for spelling, status in entries:
                if status and stat.S_ISDIR(status.st_mode):
                    if not self._is_too_deep(spelling):
                        if spelling in known:
                            del known[spelling]
                            self._look_at(spelling)
                        waiting.append(spelling)
                elif not status or known.pop(spelling, None) != Stamp.of(status):
                    self._look_at(spelling)
                elif self.missing:
                    self.missing.pop(normal(spelling), None)
        for spelling in known:
            if not is_dot_path(spelling):  # a late write is held under our own folder
                self._look_at(spelling)

    def _is_too_deep(self, spelling: str) -> bool:
        return spelling.count("/") > 2 * limits.PATH_DEPTH

    def _compare(
        self, spelling: str, path: str, status: os.stat_result | None, file: File | None
    ) -> None:
        hold = self._holds.all.get(spelling)
        if self.ignore.file(path):
            self._holds.lift(spelling)
        elif not status or stat.S_ISDIR(status.st_mode):
            self._saw_nothing(spelling, file if file and file.spelling == spelling else None, hold)
        elif not stat.S_ISREG(status.st_mode):
            what = "a symlink" if stat.S_ISLNK(status.st_mode) else "not a regular file"
            self._cannot_sync(spelling, path, f"it is {what}")
        elif fault := path_fault(path):
            self._cannot_sync(spelling, None, fault)
        elif status.st_size > limits.FILE_BYTES:
            self._cannot_sync(spelling, path, f"it is over {limits.FILE_BYTES // limits.GIB} GiB")
        elif file and file.spelling != spelling and self._exists(file.spelling):
            self._cannot_sync(spelling, None, "another file has its name in another Unicode form")
        else:
            stamp = Stamp.of(status)
            if self.missing:
                self.missing.pop(path, None)
            if file and file.certain and (file.spelling, file.stamp) == (spelling, stamp):
                if hold and hold.kind != "unwritable":
                    self._lift(spelling)
            elif (not hold or hold.stamp != stamp) and spelling not in self.slowed:
                self.changed[spelling] = 0.0

    def _saw_nothing(self, spelling: str, file: File | None, hold: Hold | None) -> None:
        self.changed.pop(spelling, None)
        held_deletion = file and hold and hold.kind == "mass" and not hold.stamp
        if hold and not held_deletion and hold.kind != "unwritable":
            self._lift(spelling)
        if not file:
            if not hold:
                self.retry_write(spelling)
        elif file.note.path not in self.missing:
            self.missing[file.note.path] = file
            if not held_deletion:
                self.newly_missing.append(file.note.path)

    def _exists(self, spelling: str) -> bool:
        try:
            return bool(self._folder.status(spelling))
        except OSError:
            return True

    def _lift(self, spelling: str) -> None:
        self._holds.lift(spelling)
        self.retry_write(spelling)

    def _cannot_sync(self, spelling: str, path: str | None, why: str) -> None:
        self.missing.pop(path or "", None)
        self._holds.put(spelling, Hold("unsyncable", f"It cannot sync, as {why}."))

    def cannot_read(self, spelling: str, error: OSError) -> None:
        """Unreadable means unknown, never deleted."""
        self.missing.pop(normal(spelling), None)
        self._holds.put(spelling, Hold("unreadable", f"It cannot be read: {error.strerror}."))
