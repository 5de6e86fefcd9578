"""The table of folders that members have removed, and that this node has yet to look at."""

from collections.abc import Callable, Iterable

from protocol.commits import Record
from protocol.paths import folders_of
from vault.store.index import Index


class Removals:
    def __init__(self, index: Index) -> None:
        self._index = index

    def add(self, record: Record, seq: int, follows: Callable[[int], bool]) -> None:
        """Take a commit's removals. A later save in a folder means that it was made again."""
        if pending := self._index.execute("SELECT path, seq FROM removals").fetchall():
            used = {top for c in record.changes if c.blob for top in folders_of(c.path)}
            self.forget(path for path, removal in pending if path in used and follows(removal))
        if record.removed_folders:
            rows = [(path, seq) for path in record.removed_folders]
            self._index.execute_many("REPLACE INTO removals VALUES (?, ?)", rows)

    def pending(self) -> list[str]:
        """Inner folders come before those that hold them."""
        return self._index.column("SELECT path FROM removals ORDER BY path DESC")

    def forget(self, paths: Iterable[str]) -> None:
        self._index.execute_many("DELETE FROM removals WHERE path = ?", zip(paths))
