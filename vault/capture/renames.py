"""Finds the file that a new one was renamed from."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache

from vault.capture.content import IN_MEMORY, Sample
from vault.folder.records import File

_COMPARED_FILES = 8  # with more than this gone, only bytes and inodes are matched


class Departed:
    def __init__(self, missing: Mapping[str, File], read: Callable[[str], bytes]) -> None:
        self._missing = missing  # the caller takes each source out of it
        self._lines = cache(lambda blob: _lines(read(blob)))
        self._by_inode = {file.stamp.inode: file for file in missing.values()}
        self._by_blob: dict[str | None, list[File]] = defaultdict(list)
        for file in missing.values():
            self._by_blob[file.note.blob].append(file)

    def source_of(self, sample: Sample) -> File | None:
        # File systems reuse an inode at once, so the same inode alone is no proof.
        same_inode = self._by_inode.get(sample.stamp.inode)
        if same_inode and self._resembles(same_inode, sample, 0.5, 0):
            return same_inode
        if not sample.stamp.size:
            return None
        alike = self._by_blob.get(sample.blob, [])
        while alike and alike[-1].note.path not in self._missing:
            alike.pop()
        few = self._missing.values() if len(self._missing) <= _COMPARED_FILES else ()
        return next((f for f in (*alike[-1:], *few) if self._resembles(f, sample, 0.8, 0.5)), None)

    def _resembles(self, file: File, sample: Sample, of_old: float, of_new: float) -> bool:
        """Whether the lines that they share make up these shares of each."""
        note = file.note
        if note.path not in self._missing:
            return False
        if note.blob == sample.blob:
            return True
        if not (note.blob and sample.data and note.size <= IN_MEMORY):
            return False
        old, new = self._lines(note.blob), _lines(sample.data)
        shared, before, after = (sum(map(len, lines)) for lines in (old & new, old, new))
        return shared > 0 and shared >= max(of_old * before, of_new * after)


def _lines(data: bytes) -> set[bytes]:
    return set(data.splitlines())
