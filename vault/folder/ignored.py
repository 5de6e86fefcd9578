"""Knows ignored files and folders by their inodes, and holds one that turns up under a new name.

A folder is held as one, so what is later saved in it stays here too.
"""

import os
import stat
from contextlib import suppress

from protocol.paths import folders_of, is_dot_path, normal
from vault.folder.holds import WAS_IGNORED
from vault.folder.ignore import is_scratch
from vault.folder.ignore_file import IgnoreFile
from vault.folder.records import File
from vault.folder.states import States, Unsure
from vault.folder.tree import Folder, Stamp
from vault.guards.same_note import is_backup_name
from vault.store.index import EACH, Index, listed
from vault.system.birth import birth

_MOST_ENTRIES = 10_000  # of one folder, from its top: people ignore node_modules to be rid of it
_AWAY_SECONDS = 1.0  # a file may be gone for this long, as it is saved or renamed again


class Ignored:
    def __init__(self, index: Index, folder: Folder, states: States, rules: IgnoreFile) -> None:
        self._index, self._folder, self._states, self._file = index, folder, states, rules
        self._away: dict[str, float] = {}  # since when each held name has had no file
        self._seen: set[str] = set()  # inodes, since the last full scan
        self._seen_before: set[str] | None = None

    def remember(self, spelling: str, status: os.stat_result) -> None:
        if not is_dot_path(spelling) and not is_scratch(spelling):
            self._seen.add(inode := str(status.st_ino))
            self._index.execute(
                """INSERT INTO ignored VALUES (?1, ?2, ?3) ON CONFLICT (inode)
                DO UPDATE SET born = ?2, spelling = ?3 WHERE (born, spelling) != (?2, ?3)""",
                [inode, self._born(spelling, status), os.fsencode(spelling)],
            )

    def forget_the_unseen(self) -> None:
        """Call it after a full scan. A file that moves during one is missed, so it takes two."""
        if self._seen_before is not None:
            seen = listed(self._seen | self._seen_before)
            self._index.execute(f"DELETE FROM ignored WHERE inode NOT IN {EACH}", [seen])
        self._seen_before, self._seen = self._seen, set()

    def keeps_folder(self, spelling: str) -> bool:
        """Whether a folder is ignored or held. If so, what it holds is remembered."""
        is_ignored = self._file.rules.folder(normal(spelling))
        if is_dot_path(spelling) or not (self._file.rules.has_patterns or self._states.holds):
            return is_ignored
        with suppress(OSError):
            status = self._folder.status(spelling)
            if status and (is_ignored or self.holds(spelling, status)):
                self.remember(spelling, status)
                self._remember_inside(spelling)
                return True
        return is_ignored or self._is_held(spelling)

    def holds(self, spelling: str, status: os.stat_result | None, file: File | None = None) -> bool:
        """Whether what has this name is held, as it was once ignored. `file` is its record."""
        states = self._states
        if states.holds.get(spelling) == WAS_IGNORED:
            if not status:
                return self._may_come_back(spelling)
            if file and file.stamp == Stamp.of(status):  # history's version has taken its place
                states.lift(spelling)
        self._away.pop(spelling, None)
        if status and stat.S_ISDIR(status.st_mode) and self._file.rules.folder(normal(spelling)):
            states.lift(spelling)
            return False
        if not self._is_held(spelling):
            is_shared = file and status and file.stamp.inode == status.st_ino  # by a hard link
            if is_shared or not (status and self._was_kept(spelling, status)):
                return False
            states.hold(spelling, WAS_IGNORED)
        states.leave(spelling)
        if status:
            self.remember(spelling, status)
        return True

    def _may_come_back(self, spelling: str) -> bool:
        if self._states.now < self._away.setdefault(spelling, self._states.now) + _AWAY_SECONDS:
            self._states.enter(spelling, Unsure(), _AWAY_SECONDS)
            return True
        del self._away[spelling]
        return False

    def _is_held(self, spelling: str) -> bool:
        holds = self._states.holds
        return bool(holds) and WAS_IGNORED in map(holds.get, [spelling, *folders_of(spelling)])

    def _was_kept(self, spelling: str, status: os.stat_result) -> bool:
        """Whether this very file had a name that is ignored or held, but no temporary one."""
        rules, query = self._file.rules, "SELECT born, spelling FROM ignored WHERE inode = ?"
        if not (rules.has_patterns or self._states.holds):
            return False
        row = self._index.execute(query, [str(status.st_ino)]).fetchone()
        if not row or row[0] != self._born(spelling, status):  # file systems reuse an inode at once
            return False
        old = os.fsdecode(row[1])
        if stat.S_ISDIR(status.st_mode):
            return rules.folder(normal(old)) or rules.file(normal(old)) or self._is_held(old)
        return self._is_held(old) or (rules.file(normal(old)) and not is_backup_name(old, spelling))

    def _remember_inside(self, top: str) -> None:
        folders, room = [top], _MOST_ENTRIES
        for folder in folders:
            with suppress(OSError):
                for spelling, status in self._folder.entries(folder):
                    if (room := room - 1) < 0:
                        return
                    if status:
                        self.remember(spelling, status)
                        folders += [spelling] if stat.S_ISDIR(status.st_mode) else []

    def _born(self, spelling: str, status: os.stat_result) -> str:
        """When it was created or, on a disk that does not say, last written."""
        with suppress(OSError):
            folder, name = self._folder.parent(spelling)
            return str(birth(name, folder) or status.st_mtime_ns)
        return str(status.st_mtime_ns)
