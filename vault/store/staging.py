"""Where git objects are read from and written to.

A save's few objects are staged in the index, in the transaction that records the save, which costs
one flush and no process. Moments later they move into the store as a pack.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from protocol import limits
from vault.store.git import Store
from vault.store.index import EACH, Index, listed

SMALL_BATCH = 2 * limits.MIB  # more than this goes straight to the store, and to peers as a pack
Staged = dict[str, tuple[str, bytes]]  # id -> kind, data


class Objects:
    def __init__(self, store: Store, index: Index) -> None:
        self.store, self._index = store, index
        rows = index.execute("SELECT id, kind, data FROM staged ORDER BY rowid")
        self.staged: Staged = {row[0]: (row[1], row[2]) for row in rows}
        self.staged_bytes = sum(len(data) for _, data in self.staged.values())

    def read(self, object_id: str) -> bytes:
        return self.read_many([object_id])[object_id]

    def read_many(self, ids: Sequence[str]) -> dict[str, bytes]:
        found = {key: self.staged[key][1] for key in ids if key in self.staged}
        if stored := list(dict.fromkeys(key for key in ids if key not in found)):
            found.update(zip(stored, self.store.read(stored), strict=True))
        return found

    def stream(self, blob: str) -> Iterable[bytes]:
        """A blob of any size, in chunks that another thread may read."""
        return [self.staged[blob][1]] if blob in self.staged else self.store.stream(blob)

    def add(self, kind: str, objects: Mapping[str, bytes]) -> None:
        size = sum(map(len, objects.values()))
        if kind == "blob" and size > SMALL_BATCH:
            self.store.add((kind, data) for data in objects.values())
            return
        if kind != "tree":  # trees can be large, and follow from the commits
            rows = [(key, kind, data) for key, data in objects.items()]
            self._index.execute_many("INSERT OR IGNORE INTO staged VALUES (?, ?, ?)", rows)
        self.staged.update((key, (kind, data)) for key, data in objects.items())
        self.staged_bytes += size

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Put it around a transaction: if that fails, what it staged leaves memory too."""
        count, size = len(self.staged), self.staged_bytes
        try:
            yield
        except BaseException:
            while len(self.staged) > count:
                self.staged.popitem()
            self.staged_bytes = size
            raise

    def unstage(self, batch: Staged) -> None:
        self._index.execute(f"DELETE FROM staged WHERE id IN {EACH}", [listed(batch)])
        for key in batch:
            self.staged.pop(key, None)
        self.staged_bytes = sum(len(data) for _, data in self.staged.values())
