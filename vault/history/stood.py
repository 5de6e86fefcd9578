"""The table of merges that were settled here, so that each text that stood can be found again.

No commit names such a text unless somebody saves on top of it.
"""

from collections.abc import Iterable, Sequence

from vault.history.edits import Edit
from vault.store.index import EACH, Index, listed

Fork = tuple[int, ...]  # the ids of the edits that were merged, in order


def fork_of(edits: Iterable[Edit]) -> Fork:
    return tuple(sorted(edit.id for edit in edits))


class Stood:
    def __init__(self, index: Index) -> None:
        self._index = index

    def add(self, heads: Sequence[Edit], blob: str | None, size: int) -> None:
        if len({head.blob for head in heads}) > 1:
            row = (*_key(heads), blob, size)
            self._index.execute("INSERT OR IGNORE INTO stood VALUES (?, ?, ?, ?)", row)

    def find(self, heads: Sequence[Edit]) -> tuple[str, int] | None:
        """The blob and size that these were merged to."""
        query = "SELECT blob, size FROM stood WHERE origin = ? AND fork = ?"
        row: tuple[str, int] | None = self._index.execute(query, _key(heads)).fetchone()
        return row

    def of_notes(self, origins: Iterable[str]) -> dict[Fork, str]:
        """Each of these notes' forks, with its blob."""
        query = f"SELECT fork, blob FROM stood WHERE origin IN {EACH}"
        rows = self._index.execute(query, [listed(origins)])
        return {tuple(map(int, fork.split())): blob for fork, blob in rows}


def _key(heads: Sequence[Edit]) -> tuple[str, str]:
    return min(head.origin for head in heads), " ".join(map(str, fork_of(heads)))
