"""Has a folder go only where a user removed it: tells peers of that, and follows what they tell."""

import stat
from collections.abc import Collection
from contextlib import suppress

from protocol.paths import folders_of
from vault.folder.records import Files
from vault.folder.tree import Folder
from vault.history.author import Author
from vault.history.commits import History


class Folders:
    def __init__(self, history: History, author: Author, folder: Folder, files: Files) -> None:
        self._history, self._author, self._folder, self._files = history, author, folder, files
        self._emptied, self._removals = files.emptied, history.removals
        self._waiting: set[str] = set()  # removals that wait for a file in them to be deleted

    def is_due(self) -> bool:
        return not self._waiting.issuperset(self._removals.pending())

    def commit_removed(self, hints: Collection[str]) -> None:
        """Commit the emptied folders that have gone, among the new ones and those hinted at."""
        if not hints and not self._emptied.unchecked:
            return
        refilled, gone = [], []
        for path, last_file in self._emptied.all().items():
            spelling = self._spelling(path, last_file)
            is_hinted = any(top in hints for top in ("", *folders_of(f"{spelling}/")))
            if not is_hinted and path not in self._emptied.unchecked:
                continue
            if self._files.any_under(path):
                refilled.append(path)
            elif self._is_gone(spelling):
                gone.append(path)
        if refilled or gone:
            with self._history.index.transaction():
                self._emptied.forget(refilled + gone)
                if not self._author.read_only:
                    self._author.remove_folders(list(filter(self._is_news, gone)))
        self._emptied.unchecked.clear()

    def follow_removals(self) -> None:
        """Remove the folders that peers removed, unless they hold anything. Write notes first."""
        if not (pending := self._removals.pending()):
            return
        emptied, removed = self._emptied.all(), []
        self._waiting = set(filter(self._awaits_a_deletion, pending))
        for path in pending:
            if path in emptied and self._folder.remove_if_empty(
                self._spelling(path, emptied[path])
            ):
                removed.append(path)
        if done := [path for path in pending if path not in self._waiting]:
            with self._history.index.transaction():
                self._emptied.forget(removed)
                self._removals.forget(done)

    def _spelling(self, path: str, last_file: str) -> str:
        return folders_of(self._folder.aliases.listed(last_file))[path.count("/")]

    def _is_gone(self, spelling: str) -> bool:
        with suppress(OSError):  # unreadable means unknown
            status = self._folder.status(spelling)
            return not status or stat.S_ISREG(status.st_mode)
        return False

    def _is_news(self, path: str) -> bool:
        """Whether a folder that has gone here is empty in history, which leaves it to peers."""
        return not any(note.blob for note in self._history.notes.under(path) if note.path != path)

    def _awaits_a_deletion(self, path: str) -> bool:
        notes = self._history.notes
        return any(not notes.get(file.note.path).blob for file in self._files.under(path))
