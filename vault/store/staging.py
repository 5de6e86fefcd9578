"""Where objects are read from and written to.

A save's few objects are staged in the index, in the transaction that records the save, which costs
one flush and no process. Moments later they move into the store as a pack. A large blob goes
straight to the store.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, closing, contextmanager

from protocol import limits
from vault.store.git import Store
from vault.store.index import EACH, Index, listed
from vault.store.large import CHUNK, Writer
from vault.store.missing import Missing, MissingBytesError

Staged = dict[str, tuple[str, bytes]]  # id -> kind, data


class Objects:
    def __init__(self, store: Store, index: Index) -> None:
        self.store, self._index, self.missing = store, index, Missing(index)
        rows = index.execute("SELECT id, kind, data FROM staged ORDER BY rowid")
        self.staged: Staged = {row[0]: (row[1], row[2]) for row in rows}
        self.staged_bytes = sum(len(data) for _, data in self.staged.values())
        self.blobs_staged = 0  # in this run, so that an export sees those that came alone
        self._at_hand: dict[str, bytes] = {}

    def absent(self, blobs: Iterable[str]) -> set[str]:
        """Those of history's blobs that cannot be read here: not fetched, or dropped."""
        if not (unstaged := [b for b in blobs if b not in self.staged and b not in self._at_hand]):
            return set()
        return {blob for blob in self.missing.among(unstaged) if not self.store.large.has(blob)}

    def require(self, blobs: Iterable[str]) -> None:
        if absent := self.absent(blobs):
            raise MissingBytesError(absent)

    def read(self, object_id: str) -> bytes:
        return self._at_hand.get(object_id) or self.read_many([object_id])[object_id]

    def in_memory(self, blob: str) -> bytes | None:
        """A blob, if it is `at_hand`."""
        return self._at_hand.get(blob)

    @contextmanager
    def at_hand(self, blobs: Set[str]) -> Iterator[None]:
        """Ask git for these blobs at once, and only once, however often the block reads them."""
        self._at_hand = self.read_many(list(blobs - self.absent(blobs)))
        try:
            yield
        finally:
            self._at_hand = {}

    def read_many(self, ids: Sequence[str]) -> dict[str, bytes]:
        """Objects that fit in memory. MissingBytesError if a blob is absent."""
        self.require(ids)
        found = {key: self.staged[key][1] for key in ids if key in self.staged}
        for blob in filter(self.store.large.has, set(ids) - found.keys()):
            found[blob] = b"".join(self.store.stream(blob))
        if stored := list(dict.fromkeys(key for key in ids if key not in found)):
            found.update(zip(stored, self.store.read(stored), strict=True))
        return found

    def read_if_here(self, blob: str) -> bytes:
        """A blob, or nothing if it is absent. For guesses, which can do without it."""
        return b"" if self.absent([blob]) else self.read(blob)

    def stream_if_here(self, blob: str) -> Iterator[bytes]:
        return iter(()) if self.absent([blob]) else self.stream(blob)

    def stream(self, blob: str, start: int = 0) -> Iterator[bytes]:
        """A blob of any size, in chunks that another thread may read."""
        if blob in self.staged:
            return iter([self.staged[blob][1][start:]])
        self.require([blob])
        return self.store.stream(blob, start)

    def add(self, kind: str, objects: Mapping[str, bytes]) -> None:
        """Stage commits, trees or small blobs."""
        if kind != "tree":  # trees can be large, and follow from the commits
            rows = [(key, kind, data) for key, data in objects.items()]
            self._index.execute_many("INSERT OR IGNORE INTO staged VALUES (?, ?, ?)", rows)
        self.staged.update((key, (kind, data)) for key, data in objects.items())
        self.staged_bytes += sum(map(len, objects.values()))
        self.blobs_staged += len(objects) if kind == "blob" else 0

    def add_blobs(self, blobs: Mapping[str, bytes], like: Mapping[str, str]) -> None:
        """Add blobs of any size. `like` may give a large one a version to share bytes with."""
        large = self.store.large
        with ExitStack() as stack:
            writers = []
            for blob, data in blobs.items():
                if len(data) > limits.SMALL_BYTES and not large.has(blob):
                    writers.append(stack.enter_context(closing(Writer(large, len(data)))))
                    chunks = (data[at : at + CHUNK] for at in range(0, len(data), CHUNK))
                    writers[-1].write_all(chunks, like.get(blob))
            large.publish(writers)
        if small := {b: data for b, data in blobs.items() if len(data) <= limits.SMALL_BYTES}:
            self.add("blob", small)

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
