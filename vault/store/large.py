"""Large blobs, kept beside git so that versions share their bytes and any one can be dropped.

The folder holds pieces, which are raw bytes under random names, and a recipe for each blob, named
by its id, which has its extents in the pieces and its checksum. A piece is only ever added to at
its end. A recipe is put in place after the bytes that it names are flushed, so a blob is here whole
or not at all.
"""

import hashlib
import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from protocol import limits
from protocol.commits import object_header
from vault.store.checksum import Checksum
from vault.store.extents import Extent, Layout, extend
from vault.store.failures import StoreError
from vault.store.matching import matches
from vault.system.durable import flush_all, flush_path, start_flush, uncache

CHUNK = 256 * limits.KIB
UNFINISHED, DAMAGED = ".part", ".damaged"  # after a blob's id: recipes that are not the blob
_decode = msgspec.msgpack.Decoder(tuple[list[Extent], bytes]).decode


class Large:
    """Any thread may use it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.scratch = folder, folder / "tmp"
        self.damaged: deque[str] = deque()  # blobs that were found so, and are here no more
        self.lock = threading.Lock()
        self.sweeping = threading.Lock()
        self.writers: set[Writer] = set()
        self.claimed: set[str] = set()  # pieces that something is changing

    def create(self) -> None:
        """Make the folder, and clear what a crash left in it."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        flush_path(self.folder.parent)
        for leftover in self.scratch.iterdir():
            leftover.unlink()

    def has(self, blob: str) -> bool:
        return os.path.exists(f"{self.folder}/{blob}")

    def layout(self, recipe: str) -> Layout | None:
        """None if there is no such recipe, or if it cannot be understood."""
        try:
            return Layout(*_decode((self.folder / recipe).read_bytes()))
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            return None

    def read(self, layout: Layout, offset: int, length: int) -> bytes:
        """A range of a blob, unchecked. It stops short at the blob's end, or at lost bytes."""
        found = []
        with suppress(FileNotFoundError):
            for extent in layout.slice(offset, length):
                descriptor = os.open(f"{self.folder}/{extent.piece}", os.O_RDONLY)
                try:
                    found.append(os.pread(descriptor, extent.length, extent.start))
                finally:
                    os.close(descriptor)
                if len(found[-1]) < extent.length:
                    break
        return b"".join(found)

    def stream(self, blob: str, start: int = 0) -> Iterator[bytes]:
        """A blob in chunks. From its start, the last comes only if the whole is undamaged."""
        try:
            yield from self._checked(blob, start)
        except StoreError:
            raise self.condemn(blob) from None

    def uncache(self, blob: str) -> None:
        layout = self.layout(blob)
        for piece in {extent.piece for extent in layout.extents} if layout else ():
            uncache(self.folder / piece)

    def is_sound(self, blob: str) -> bool:
        try:
            deque(self._checked(blob, 0), maxlen=0)
        except StoreError:
            return False
        return True

    def _checked(self, blob: str, start: int) -> Iterator[bytes]:
        if not (layout := self.layout(blob)):
            raise StoreError
        checksum = Checksum()
        for offset in range(start, layout.size, CHUNK):
            checksum.update(chunk := self.read(layout, offset, CHUNK))
            is_whole = not start and offset + CHUNK >= layout.size
            is_wrong = is_whole and checksum.of(blob) != layout.checksum
            if is_wrong or len(chunk) < min(CHUNK, layout.size - offset):
                raise StoreError
            yield chunk

    def condemn(self, blob: str) -> StoreError:
        """Set a damaged blob aside, so that it is fetched again. What is left of it stays."""
        with suppress(FileNotFoundError):
            (self.folder / blob).replace(self.folder / f"{blob}{DAMAGED}")
            self.damaged.append(blob)
        return StoreError(f"object {blob} is damaged")

    def claim(self, piece: str) -> bool:
        """Become the only one to change a piece, until it is taken out of `claimed`."""
        with self.lock:
            is_free = piece not in self.claimed
            self.claimed.add(piece)
        return is_free

    def keep(self, chunks: Iterable[bytes], size: int, like: str | None) -> str:
        """Store a blob durably and return its id. `like` is a version that it may share with."""
        with closing(Writer(self, size)) as writer:
            writer.write_all(chunks, like)
            self.publish([writer])
            return writer.blob

    def publish(self, writers: Sequence["Writer"]) -> None:
        """Make these blobs durable. One that is not whole is kept so that it can be resumed."""
        if not writers:
            return
        flush_all([path for writer in writers for path in writer.draft_recipe()])
        if sum(writer.place_piece() for writer in writers):
            flush_path(self.folder)
        for writer in writers:
            writer.place_recipe()
        flush_path(self.folder)


class Writer:
    """One blob being written. Closing it drops what was not published.

    `known` is the checksum of the expected blob, if this node has hashed that already.
    """

    def __init__(self, large: Large, size: int, expected: str = "", known: bytes = b"") -> None:
        self._large, self.size, self._expected, self._known = large, size, expected, known
        self.written = 0
        self._digest = None if known else hashlib.sha1(object_header("blob", size))
        self._checksum = Checksum()
        self._extents: list[Extent] = []
        self.sources: dict[str, Layout] = {}  # a sweep leaves their pieces alone
        self._file: BinaryIO | None = None
        self._piece, self._is_new = "", False
        self._draft = large.scratch / os.urandom(8).hex()
        self._first = self._kept = self._end = 0  # offsets in the piece
        with large.lock:
            large.writers.add(self)

    @property
    def blob(self) -> str:
        """The id of what was written. It is empty if that is not the known blob."""
        if self._digest:
            return self._digest.hexdigest()
        return self._expected if self._checksum.of(self._expected) == self._known else ""

    @property
    def _name(self) -> str:
        return self.blob if self.written == self.size else f"{self._expected}{UNFINISHED}"

    @property
    def unpublished(self) -> int:
        return self._end - self._kept

    def source(self, recipe: str) -> Layout | None:
        """A blob to copy from, if it is here."""
        with self._large.lock:
            if recipe not in self.sources and (layout := self._large.layout(recipe)):
                self.sources[recipe] = layout
        return self.sources.get(recipe)

    def write(self, data: bytes) -> None:
        file = self._file = self._file or self._open_piece()
        view = memoryview(data)
        while view:
            view = view[file.write(view) :]
        start_flush(file.fileno(), self._end, len(data))
        self._add(data, [Extent(self._piece, self._end, len(data))])
        self._end += len(data)

    def copy(self, source: Layout, offset: int, length: int) -> None:
        """Go on with a range of another blob. Bytes that it has lost show as a wrong id."""
        for start in range(offset, offset + length, CHUNK):
            wanted = min(CHUNK, offset + length - start)
            data = self._large.read(source, start, wanted).ljust(wanted, b"?")
            self._add(data, source.slice(start, wanted))

    def write_all(self, chunks: Iterable[bytes], like: str | None) -> None:
        """Write the whole blob, storing only what `like` does not have."""
        if not (like and (old := self.source(like))):
            for chunk in chunks:
                self.write(chunk)
            return

        def read_old(offset: int, length: int) -> bytes:
            return self._large.read(old, offset, length)

        for data, offset in matches(chunks, self.size, read_old, old.size):
            if offset is None:
                self.write(data)
            else:
                self._add(data, old.slice(offset, len(data)))

    def draft_recipe(self) -> list[Path]:
        """Write the recipe under a temporary name. Returns the files that must now be flushed."""
        with self._draft.open("wb") as file:
            file.write(msgspec.msgpack.encode((self._extents, self._checksum.of(self._name))))
            file.flush()
            start_flush(file.fileno(), 0, 0)
        folder = self._large.scratch if self._is_new else self._large.folder
        return [folder / self._piece, self._draft] if self._file else [self._draft]

    def place_piece(self) -> bool:
        """Put a new piece in place. Returns whether there was one."""
        was_new, self._is_new = self._is_new, False
        if was_new:
            (self._large.scratch / self._piece).replace(self._large.folder / self._piece)
        return was_new

    def place_recipe(self) -> None:
        folder, name = self._large.folder, self._name
        self._draft.replace(folder / name)
        self._kept = self._end
        (folder / f"{name}{UNFINISHED}").unlink(missing_ok=True)

    def discard(self) -> None:
        """Close it, and drop even what was kept for resuming."""
        (self._large.folder / f"{self._expected}{UNFINISHED}").unlink(missing_ok=True)
        self._kept = self._first
        self.close()

    def close(self) -> None:
        large, file, self._file = self._large, self._file, None
        try:
            self._draft.unlink(missing_ok=True)
            if file:
                with file:
                    if not self._kept:
                        for folder in (large.scratch, large.folder):
                            (folder / self._piece).unlink(missing_ok=True)
                    elif os.fstat(file.fileno()).st_size > self._kept:
                        file.truncate(self._kept)
        finally:
            with large.lock:
                large.claimed.discard(self._piece)
                large.writers.discard(self)
            self._piece = ""

    def _add(self, data: bytes, extents: Iterable[Extent]) -> None:
        if self._digest:
            self._digest.update(data)
        self._checksum.update(data)
        self.written += len(data)
        extend(self._extents, extents)

    def _open_piece(self) -> BinaryIO:
        """Go on in the last extent's piece if it ends there, so that a log stays one extent."""
        large = self._large
        if self._extents and large.claim((last := self._extents[-1]).piece):
            self._piece = last.piece
            with suppress(FileNotFoundError):
                if (path := large.folder / last.piece).stat().st_size == last.end:
                    self._first = self._kept = self._end = last.end
                    return path.open("ab", buffering=0)
            large.claimed.discard(last.piece)
        self._piece, self._is_new = os.urandom(8).hex(), True
        large.claim(self._piece)
        return (large.scratch / self._piece).open("xb", buffering=0)
