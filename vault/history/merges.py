"""Gives the merge its view of history, and keeps the texts that it makes."""

import logging
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain

import msgspec

from protocol import limits
from protocol.commits import Change, Conflict, Derived, EditRef, Span, object_id
from protocol.errors import LoremeshError
from vault.history.edits import Edit, Note, sources
from vault.history.erasures import Erasures
from vault.history.settle import Content
from vault.history.versions import Versions
from vault.merge import Merged, Merger, MissingBlob, Unmergeable, Version, has_lines, trunk
from vault.store.index import Index
from vault.store.missing import MissingBytesError
from vault.store.staging import Objects

log = logging.getLogger("vault")


class UnmergedError(MissingBytesError):
    """One note cannot be merged now. With no fault, it only lacks these blobs."""

    def __init__(self, path: str, fault: str | None, blobs: Collection[str] = ()) -> None:
        reason = fault or "some of its versions are not on this node"
        super().__init__(blobs, f"{path} cannot be merged: {reason}.")
        self.fault = fault


class Merges:
    def __init__(
        self, index: Index, objects: Objects, versions: Versions, erasures: Erasures
    ) -> None:
        self._erasures = erasures
        self._index, self._objects, self._versions = index, objects, versions
        self._merger, self._rollbacks = Merger(self), index.rollbacks
        self._derived: dict[EditRef, tuple[Span, ...]] = {}

    # What the merge asks of history

    def version(self, id: int) -> Version:
        return self._versions.get([id])[0].version

    def operations(self, version: Version) -> Sequence[Span] | None:
        return self._versions.operations(self._versions.get([version.id])[0])

    def derived(self, version: Version, operations: Sequence[Span]) -> None:
        self._derived[version.order[1:]] = tuple(operations)

    def chunks(self, version: Version, start: int = 0) -> Iterator[bytes]:
        """The only way in which settling reads bytes."""
        objects, blob = self._objects, version.blob
        if self._erased([blob]) or self._versions.is_lost(version.id):
            raise Unmergeable
        if objects.absent([blob]):
            raise MissingBlob(blob)
        if version.size <= limits.SMALL_BYTES:
            return iter([objects.read(blob)[start:]])
        return objects.stream(blob, start)

    def _erased(self, blobs: Iterable[str]) -> Collection[str]:
        return (
            self._objects.missing.among(erased) if (erased := self._erasures.among(blobs)) else ()
        )

    # What history asks of the merge

    def require_unerased(self, path: str, heads: Sequence[Edit]) -> None:
        """An erased head waits for the cleaned version that its author commits over it.

        Merged now, the note would be one head's whole file, and a save on that would keep it so.
        """
        if heads[1:] and self._erased(head.blob or "" for head in heads):
            raise UnmergedError(path, None)

    def trunk(self, edits: Sequence[Edit]) -> int | None:
        found = trunk((edit.version for edit in edits), self)
        return found.id if found else None

    def result(self, path: str, heads: Sequence[Edit]) -> Merged:
        """The merge of these versions, with each clash. Raises UnmergedError."""
        with self._merging(path) as merger:
            return merger.merge(path, [head.version for head in heads])

    def merge(self, path: str, heads: Sequence[Edit]) -> Content:
        """Merge, and keep the bytes. Call it in a transaction. Raises UnmergedError."""
        if len({head.blob for head in heads}) == 1:
            return heads[0].blob, heads[0].size, []
        merged = self.result(path, heads)
        clashes = [
            Conflict(c.kind, tuple(order[1:] for order in sorted(s.version.order for s in c.sides)))
            for c in merged.clashes
        ]
        if merged.kept == merged.head.size and not merged.data:
            return merged.head.blob, merged.head.size, clashes
        size = merged.kept + len(merged.data)
        return self.keep(merged.data, merged.head, merged.kept), size, clashes

    def wait_for(self, blobs: Iterable[str]) -> None:
        """Have these fetched before others, as a current note cannot be merged without them."""
        for blob in blobs:
            self._objects.missing.need_for_merge(blob)

    def wait_for_none(self) -> None:
        """Call it before the waiting merges are tried again, as those then say what they need."""
        self._objects.missing.forget_merges()

    def with_operations(self, change: Change, blobs: Mapping[str, bytes]) -> Change:
        """The change, with what it did to its parents' lines."""
        if not change.blob or not has_lines(change.path, change.size):
            return change
        found = filter(None, map(self._versions.find, dict.fromkeys(change.parents)))
        parents = [edit.version for edit in sources(list(found))]
        if [parent.blob for parent in parents] != [change.blob]:
            with suppress(UnmergedError), self._merging(change.path) as merger:
                data = blobs.get(change.blob) or self._objects.read(change.blob)
                operations = merger.operations(change.path, parents, data)
                return msgspec.structs.replace(change, operations=operations)
        return change

    def take_derived(self) -> tuple[Derived, ...]:
        """Operations that this node worked out for old edits, as many as suit one commit."""
        taken, room = [], limits.COMMIT_BYTES // 4
        while self._derived and room > 0:
            taken.append(Derived(*self._derived.popitem()))
            room -= len(msgspec.json.encode(taken[-1]))
        return tuple(taken)

    def forget(self) -> None:
        """Drop what the merge remembers, as some version is no longer what it was."""
        self._merger.forget()
        self._derived.clear()

    def keep(self, data: bytes, like: Version | Note, kept: int = 0) -> str:
        """Store a merged text: the first `kept` bytes of `like`, and then `data`."""
        objects, source = self._objects, like.blob or ""
        start = _first(objects.stream(source), kept) if kept else iter(())
        if kept + len(data) > limits.SMALL_BYTES:
            blob = objects.store.large.keep(chain(start, [data]), kept + len(data), source)
        else:
            data = b"".join(start) + data
            objects.add("blob", {(blob := object_id("blob", data)): data})
        objects.missing.remove([blob])
        self._index.execute("INSERT OR IGNORE INTO merged VALUES (?)", [blob])
        return blob

    def all_made(self) -> list[str]:
        return self._index.column("SELECT blob FROM merged")

    def made(self, blob: str) -> bool:
        return bool(self._index.value("SELECT 1 FROM merged WHERE blob = ?", blob))

    @contextmanager
    def _merging(self, path: str) -> Iterator[Merger]:
        """A fault in the merge holds up one note. A fault of the disk is the whole vault's."""
        if self._rollbacks != self._index.rollbacks:  # edits' ids may have been given out again
            self._rollbacks = self._index.rollbacks
            self.forget()
        try:
            yield self._merger
        except MissingBlob as missing:
            raise UnmergedError(path, None, missing.args) from None
        except (LoremeshError, OSError, sqlite3.Error):
            raise
        except Exception as error:
            log.exception("%s could not be merged", path)
            raise UnmergedError(path, f"a fault in Loremesh ({type(error).__name__})") from error


def _first(chunks: Iterable[bytes], count: int) -> Iterator[bytes]:
    for chunk in chunks:
        yield chunk[:count]
        if (count := count - len(chunk)) <= 0:
            return
