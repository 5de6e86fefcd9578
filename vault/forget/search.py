"""Finds the stored blobs that hold a text."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from itertools import accumulate

from protocol import limits
from protocol.commits import Erased
from vault.store.extents import Layout
from vault.store.git import Store
from vault.store.large import CHUNK, Large
from vault.store.staging import Objects
from vault.store.sweep import recipes

_READ_AT_ONCE = 100
Found = tuple[int, int]  # an offset and a length


def spellings(text: bytes) -> set[bytes]:
    """A text with each kind of line end, as editors change those."""
    plain = text.replace(b"\r\n", b"\n")
    return {text, plain, plain.replace(b"\n", b"\r\n")}


def find_all(chunks: Iterable[bytes], texts: Collection[bytes]) -> Iterator[Found]:
    """Each place of each text, some perhaps twice."""
    overlap, tail, offset = max(map(len, texts), default=1) - 1, b"", 0
    for chunk in chunks if texts else ():
        data = tail + chunk
        for text in texts:
            start = -1
            while (start := data.find(text, start + 1)) >= 0:
                yield offset + start, len(text)
        tail = data[max(len(data) - overlap, 0) :]
        offset += len(data) - len(tail)


def without(data: bytes, texts: Collection[bytes]) -> bytes:
    """Cut the texts out. In a binary file they are blanked, so that its offsets hold."""
    for text in sorted(texts, key=len, reverse=True):
        data = data.replace(text, bytes(len(text)) if b"\0" in data else b"")
        while b"\0" not in data and text in data:  # the ends may have joined into another
            data = data.replace(text, b"")
    return data


class Search:
    """One search of one store. It reads each blob once, however often it is asked."""

    def __init__(self, store: Store, texts: Collection[bytes]) -> None:
        self._store, self.texts = store, texts
        self.has_run, self.is_cancelled = not texts, False
        self._verdicts: dict[str, Found | None] = {}

    def run(self) -> None:
        """Search all that the store has. It may run on another thread."""
        if not self.texts:
            return
        store, small = self._store, []
        for blob, size in list(store.blobs()):
            if blob not in self._verdicts and size <= limits.SMALL_BYTES:
                small.append(blob)
            elif blob not in self._verdicts and not self.is_cancelled:
                self._look(blob, store.stream(blob))
        with closing(Store(store.path)) as own:  # a store's reader is for one thread
            for start in range(0, len(small), _READ_AT_ONCE):
                batch = [] if self.is_cancelled else small[start : start + _READ_AT_ONCE]
                for blob, data in zip(batch, own.read(batch), strict=True):
                    self._look(blob, [data])
        in_pieces: dict[str, list[Found]] = {}
        for name in set(recipes(store.large)).difference(list(self._verdicts)):
            if not self.is_cancelled and (layout := store.large.layout(name)):
                self._verdicts[name] = _in_layout(store.large, layout, self.texts, in_pieces)
        self.has_run = not self.is_cancelled

    def look_at(self, objects: Objects, blobs: Iterable[str]) -> None:
        """Search those of these blobs that are here, staged or not, and that `run` has not."""
        new = {blob for blob in blobs if blob not in self._verdicts} if self.texts else set()
        for blob in new - objects.absent(new):
            is_large = self._store.large.has(blob)
            self._look(blob, objects.stream(blob) if is_large else [objects.read(blob)])

    def hits(self) -> dict[str, Erased]:
        """Each blob so far with a text, and each recipe of an unfinished or damaged one."""
        verdicts = self._verdicts.copy()
        return {name: Erased(name, *found) for name, found in verdicts.items() if found}

    def _look(self, blob: str, chunks: Iterable[bytes]) -> None:
        self._verdicts[blob] = next(find_all(chunks, self.texts), None)


def _in_layout(
    large: Large, layout: Layout, texts: Collection[bytes], in_pieces: dict[str, list[Found]]
) -> Found | None:
    """Versions share pieces, so each piece is searched once, and then only the seams."""
    offsets = accumulate((extent.length for extent in layout.extents), initial=0)
    reach = max(map(len, texts))
    for extent, offset in zip(layout.extents, offsets, strict=False):
        if extent.piece not in in_pieces:
            in_pieces[extent.piece] = sorted(set(find_all(_piece(large, extent.piece), texts)))
        places = in_pieces[extent.piece]
        first = bisect_left(places, (extent.start, 0))
        for start, length in places[first : first + len(texts)]:
            if start + length <= extent.end:
                return offset + start - extent.start, length
        seam = max(offset - reach, 0)
        if offset and (found := next(find_all([large.read(layout, seam, 2 * reach)], texts), None)):
            return seam + found[0], found[1]
    return None


def _piece(large: Large, name: str) -> Iterator[bytes]:
    if (path := large.folder / name).exists():
        with path.open("rb") as file:
            yield from iter(partial(file.read, CHUNK), b"")


def texts_in(store: Store, erased: Iterable[Erased], here: Mapping[str, int]) -> set[bytes]:
    """Read the texts that erasures point at, from those of their blobs that are `here`."""
    texts: set[bytes] = set()
    for each in erased:
        is_a_text = limits.SHORTEST_ERASED_BYTES <= each.length <= limits.ERASED_BYTES
        if is_a_text and each.start + each.length <= here.get(each.blob, 0):
            if layout := store.large.layout(each.blob):
                text = store.large.read(layout, each.start, each.length)
            else:
                text = store.read([each.blob])[0][each.start :][: each.length]
            texts |= spellings(text) if len(text) == each.length else set()
    return texts


def inventory(store: Store, blobs: Collection[str]) -> dict[str, int]:
    """The size of each of these blobs whose bytes are in the store, absent or not."""
    sizes = {blob: size for blob, size in store.blobs() if blob in blobs}
    return sizes | {b: layout.size for b in blobs if (layout := store.large.layout(b))}
