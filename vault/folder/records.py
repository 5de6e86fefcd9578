"""The files on this disk: where their bytes came from, and which are held."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import msgspec

from vault.folder.tree import Stamp
from vault.history.edits import Note
from vault.history.heads import Due, decode_note
from vault.store.index import Index, encode, under

HoldKind = Literal["private", "unsyncable", "unreadable", "unwritable", "mass", "echo", "late"]


class File(msgspec.Struct, frozen=True, array_like=True, gc=False):
    spelling: str
    stamp: Stamp
    note: Note  # what was committed from it, or written to it
    certain: bool = True  # False if a later write could have left the same stamp


class Hold(msgspec.Struct, frozen=True):
    kind: HoldKind
    reason: str
    stamp: Stamp | None = None
    blob: str | None = None


_decode_file = msgspec.msgpack.Decoder(File).decode


class Files:
    def __init__(self, index: Index) -> None:
        self._index = index

    def get(self, path: str) -> File | None:
        data = self._index.value("SELECT data FROM files WHERE path = ?", path)
        return _decode_file(data) if data else None

    def under(self, folder: str) -> Iterator[File]:
        rows = self._index.execute(
            "SELECT data FROM files WHERE path > ? AND path < ?", under(folder)
        )
        return (_decode_file(data) for (data,) in rows)

    def any_under(self, folder: str) -> bool:
        query = "SELECT 1 FROM files WHERE path > ? AND path < ? LIMIT 1"
        return bool(self._index.value(query, *under(folder)))

    def with_blob(self, blob: str | None) -> list[File]:
        query = "SELECT data FROM files WHERE blob = ? LIMIT 8"
        return list(map(_decode_file, self._index.column(query, blob)))

    def count(self) -> int:
        return int(self._index.value("SELECT count(*) FROM files"))

    def put(self, files: Sequence[File]) -> None:
        rows = [(file.note.path, file.note.blob, encode(file)) for file in files]
        self._index.execute_many("REPLACE INTO files VALUES (?, ?, ?)", rows)
        self._index.execute_many(
            f"UPDATE notes SET due = iif(data = ?, {Due.WRITTEN}, {_TURN}) WHERE path = ?",
            [(encode(file.note), file.note.path) for file in files],
        )

    def forget(self, paths: Sequence[str]) -> None:
        rows = [(path,) for path in paths]
        self._index.execute_many("DELETE FROM files WHERE path = ?", rows)
        due = f"iif(blob IS NULL, {Due.WRITTEN}, {Due.NOTE})"
        self._index.execute_many(f"UPDATE notes SET due = {due} WHERE path = ?", rows)

    def forget_all(self) -> None:
        for table in ("files", "swaps", "holds"):
            self._index.execute(f"DELETE FROM {table}")
        self._index.execute(f"UPDATE notes SET due = {Due.NOTE} WHERE blob NOT NULL")

    def due(self, limit: int) -> list[Note]:
        query = f"SELECT data FROM notes WHERE due > 0 AND due < {Due.BLOCKED} ORDER BY due LIMIT ?"
        return list(map(decode_note, self._index.column(query, limit)))

    def is_due(self, path: str) -> bool:
        due = self._index.value("SELECT due FROM notes WHERE path = ?", path)
        return bool(Due.WRITTEN < due < Due.BLOCKED)

    def count_due(self) -> int:
        query = f"SELECT count(*) FROM notes WHERE due > 0 AND due < {Due.BLOCKED}"
        return int(self._index.value(query))

    def block(self, paths: Iterable[str]) -> None:
        query = f"UPDATE notes SET due = {Due.BLOCKED} WHERE path = ?"
        self._index.execute_many(query, [(path,) for path in paths])

    def unblock(self, path: str | None = None) -> None:
        query = f"UPDATE notes SET due = {_TURN} WHERE due > 0 AND due = {Due.BLOCKED}"
        self._index.execute(query + " AND path = ?" * bool(path), [path] if path else [])


_TURN = f"iif(blob IS NULL, {Due.DELETION}, {Due.NOTE})"


class Holds:
    """Keyed by spelling, as a name that cannot sync may have no path."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self.all: dict[str, Hold] = {}
        self.reload()

    def reload(self) -> None:
        rows = self._index.execute("SELECT spelling, data FROM holds")
        self.all = {os.fsdecode(key): msgspec.msgpack.decode(data, type=Hold) for key, data in rows}

    def kind(self, spelling: str) -> HoldKind | None:
        return hold.kind if (hold := self.all.get(spelling)) else None

    def of_kind(self, kind: HoldKind) -> list[str]:
        return [spelling for spelling, hold in self.all.items() if hold.kind == kind]

    def put(self, spelling: str, hold: Hold) -> None:
        if self.all.get(spelling) != hold:
            row = (os.fsencode(spelling), encode(hold))
            self._index.execute("REPLACE INTO holds VALUES (?, ?)", row)
            self.all[spelling] = hold

    def lift(self, spelling: str) -> None:
        if spelling in self.all:
            self._index.execute("DELETE FROM holds WHERE spelling = ?", [os.fsencode(spelling)])
            del self.all[spelling]
