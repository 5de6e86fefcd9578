"""Finds the file that a new one was renamed from."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from vault.capture.content import Content
from vault.folder.records import File
from vault.folder.states import Gone, States
from vault.folder.tree import IN_MEMORY

_COMPARED_FILES = 8  # with more than this gone, only bytes and inodes are matched


class Departed:
    """The files that are gone, for one batch. Each stops being gone when its rename is taken."""

    def __init__(self, states: States, read: Callable[[str], bytes]) -> None:
        self._gone, self._read = states.in_phase(Gone), read
        self._lines: dict[str, set[bytes]] = {}

    def source_of(self, content: Content) -> File | None:
        # File systems reuse an inode at once, so the same inode alone is no proof.
        same_inode = self._by_inode.get(content.stamp.inode)
        if same_inode and self._resembles(same_inode, content, of_old=0.5, of_new=0):
            return same_inode
        if not content.stamp.size:
            return None
        same_bytes = self._by_blob.get(content.blob, [])
        while same_bytes:
            if same_bytes[-1].spelling in self._gone:
                return same_bytes[-1]
            same_bytes.pop()
        if len(self._gone) > _COMPARED_FILES:
            return None
        files = (gone.file for gone in self._gone.values())
        return next((f for f in files if self._resembles(f, content, of_old=0.8, of_new=0.5)), None)

    @cached_property
    def _by_inode(self) -> dict[int, File]:
        return {gone.file.stamp.inode: gone.file for gone in self._gone.values()}

    @cached_property
    def _by_blob(self) -> dict[str | None, list[File]]:
        files = defaultdict(list)
        for gone in self._gone.values():
            files[gone.file.note.blob].append(gone.file)
        return files

    def _resembles(self, file: File, content: Content, *, of_old: float, of_new: float) -> bool:
        """Whether the lines that they share make up these shares of each."""
        note = file.note
        if file.spelling not in self._gone:
            return False
        if note.blob == content.blob:
            return True
        if not (note.blob and content.data and note.size <= IN_MEMORY):
            return False
        if note.blob not in self._lines:
            self._lines[note.blob] = set(self._read(note.blob).splitlines())
        old, new = self._lines[note.blob], set(content.data.splitlines())
        shared = _length(old & new)
        return shared > 0 and shared >= max(of_old * _length(old), of_new * _length(new))


def _length(lines: set[bytes]) -> int:
    return sum(map(len, lines))
