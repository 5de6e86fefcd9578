"""The table of files on this disk: each one's stamp, and the version that its bytes came from."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from vault.folder.emptied import Emptied
from vault.folder.tree import Stamp
from vault.history.edits import Note
from vault.history.notes import Notes
from vault.store.index import EACH, Index, encode, listed, under


class File(msgspec.Struct, frozen=True, array_like=True, gc=False):
    spelling: str
    stamp: Stamp
    note: Note  # what was committed from it, or written to it
    certain: bool = True  # False if a later write could have left the same stamp


_decode = msgspec.msgpack.Decoder(File).decode


class Files:
    def __init__(self, index: Index) -> None:
        self._index, self._notes = index, Notes(index)
        self.emptied = Emptied(index)

    def get(self, path: str) -> File | None:
        data = self._index.value("SELECT data FROM files WHERE path = ?", path)
        return _decode(data) if data else None

    def under(self, folder: str) -> Iterator[File]:
        query = "SELECT data FROM files WHERE path > ? AND path < ?"
        return (_decode(data) for (data,) in self._index.execute(query, under(folder)))

    def any_under(self, folder: str) -> bool:
        query = "SELECT 1 FROM files WHERE path > ? AND path < ? LIMIT 1"
        return bool(self._index.value(query, *under(folder)))

    def with_blob(self, blob: str | None) -> list[File]:
        """A few of the files that hold these bytes."""
        query = "SELECT data FROM files WHERE blob = ? LIMIT 8"
        return list(map(_decode, self._index.column(query, blob)))

    def with_blobs(self, blobs: Iterable[str]) -> list[File]:
        query = f"SELECT data FROM files WHERE blob IN {EACH}"
        return list(map(_decode, self._index.column(query, listed(blobs))))

    def count(self) -> int:
        return int(self._index.value("SELECT count(*) FROM files"))

    def put(self, files: Sequence[File]) -> None:
        rows = [(file.note.path, file.note.blob, encode(file)) for file in files]
        self._index.execute_many("REPLACE INTO files VALUES (?, ?, ?)", rows)
        self._notes.on_disk([file.note for file in files])

    def forget(self, paths: Sequence[str]) -> None:
        one_a_folder = {
            file.note.path.rpartition("/")[0]: file for file in map(self.get, paths) if file
        }
        for file in one_a_folder.values():
            self.emptied.add_folders_of(file.note.path, file.spelling)
        self._index.execute_many("DELETE FROM files WHERE path = ?", zip(paths))
        self._notes.not_on_disk(paths)

    def forget_all(self) -> None:
        self._index.execute("DELETE FROM files")
        self.emptied.forget_all()
        self._notes.none_on_disk()
