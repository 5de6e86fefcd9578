"""The table of folders that a synced file has left, and that may now be empty.

History holds files, so it has nothing to say of such a folder. This is how the node knows that
one was here, when the user removes it later or a peer does.
"""

from collections.abc import Iterable

from protocol.paths import folders_of, is_dot_path
from vault.store.index import Index


class Emptied:
    def __init__(self, index: Index) -> None:
        self._index = index
        self.unchecked: set[str] = set()  # those added since the caller last cleared this

    def add_folders_of(self, path: str, spelling: str) -> None:
        rows = [] if is_dot_path(path) else [(folder, spelling) for folder in folders_of(path)]
        self._index.execute_many("REPLACE INTO emptied VALUES (?, ?)", rows)
        self.unchecked.update(folder for folder, _ in rows)

    def all(self) -> dict[str, str]:
        """Each folder's path, with the spelling of the last file that left it."""
        return dict(self._index.execute("SELECT path, last_file FROM emptied"))

    def forget(self, paths: Iterable[str]) -> None:
        self._index.execute_many("DELETE FROM emptied WHERE path = ?", zip(paths))

    def forget_all(self) -> None:
        self._index.execute("DELETE FROM emptied")
