"""Finds the file that a changed one was renamed from, also where names are swapped or reused."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from protocol.commits import SECOND
from protocol.obsidian import is_setting
from protocol.paths import normal
from vault.capture.content import Content
from vault.capture.reader import Read
from vault.folder.records import File, Files
from vault.folder.states import Gone, States
from vault.folder.tree import Folder
from vault.guards.same_note import (
    is_another_note,
    is_backup_name,
    is_stand_in,
    may_share_a_template,
    resembles,
)
from vault.history.commits import History
from vault.system.birth import birth

_COMPARED_FILES = 16  # with more than this gone, only bytes and inodes are matched
_UNHOUSED_SECONDS, _WAIT_SECONDS = 60, 1
_EVENT_SECONDS, _SAVING = 0.3, SECOND // 20
_LATELY = 60 * SECOND


class Moves(NamedTuple):
    """The renames in one batch of changed files."""

    sources: dict[str, File]  # the file that each came from, by its new spelling
    left: set[str]  # their old spellings
    inodes_to_come: set[int | None]  # of the changed files that are not in this batch

    def has_moved_on(self, file: File, read: Read, now: float) -> bool:
        """Whether the note that a changed file was has another name, or may turn out to."""
        if file.spelling in self.left:
            return True
        inode = file.stamp.inode
        is_elsewhere = inode != read.content.stamp.inode and inode in self.inodes_to_come
        return is_elsewhere and now - read.unread.waiting_since(now) < _WAIT_SECONDS


def may_have_moved_in(file: File, read: Read, now: float) -> bool:
    """Whether an older file has just taken this name. The event for its old name may be to come."""
    stamp = read.content.stamp
    is_older = stamp.inode != file.stamp.inode and stamp.changed - stamp.modified > _SAVING
    return is_older and now - read.unread.waiting_since(now) < _EVENT_SECONDS


class Renames:
    def __init__(self, history: History, folder: Folder, files: Files, states: States) -> None:
        self._history, self._folder, self._files, self._states = history, folder, files, states
        # Files whose name another note took, and since when. One may yet turn up under a new name.
        self._unhoused: dict[File, float] = {}

    def find(self, reads: list[Read]) -> Moves:
        horizon = self._states.now - _UNHOUSED_SECONDS
        self._unhoused = {file: at for file, at in self._unhoused.items() if at > horizon}
        to_come = self._states.unread()
        changed = [read.unread for read in reads] + to_come
        gone = self._states.in_phase(Gone)
        departed = [*self._unhoused, *(unread.file for unread in changed if unread.file)]
        departed += (phase.file for phase in gone.values())
        if moved_in := {file for read in reads for file in self._moved_in(read)}:
            departed += moved_in.difference(departed)
        search = _Search(self._folder, gone, self._unhoused, departed, reads, self._text)
        inodes, sources = {unread.inode for unread in changed}, {}
        for read in reads if departed else ():
            if source := search.source_of(read):
                # Moving a temporary file over a note is a way to save it, unless that moved too.
                own = read.unread.file
                is_a_save = own and own.stamp.inode not in inodes
                if _may_move(source.spelling, read.spelling) and not (
                    is_a_save and is_stand_in(source.spelling, read.spelling)
                ):
                    sources[read.spelling] = self._up_to_date(source)
        left = {file.spelling for file in sources.values() if not self.is_unhoused(file)}
        return Moves(sources, left, {unread.inode for unread in to_come})

    def _moved_in(self, read: Read) -> list[File]:
        """The note that has taken this file's name. The event for its old name may come late."""
        own, stamp = read.unread.file, read.content.stamp
        if not own or own.stamp.inode == stamp.inode:
            return []
        return [f for f in self._files.with_blob(read.content.blob) if stamp.is_renamed(f.stamp)]

    def may_be_half_a_swap(self, read: Read) -> bool:
        """Whether another note has just been copied over this one, whose text may go there next."""
        content, now = read.content, self._states.now
        if not content.data or now - read.unread.waiting_since(now) >= _WAIT_SECONDS:
            return False
        others = self._files.with_blob(content.blob)
        return bool(others) and not any(content.stamp.is_renamed(file.stamp) for file in others)

    def is_unhoused(self, file: File) -> bool:
        return file in self._unhoused

    def moved(self, source: File, over: File | None) -> None:
        """Record a rename, with the file that it replaced, if that has not moved on itself."""
        self._unhoused.pop(source, None)
        if over:
            self._unhoused[over] = self._states.now

    def archived_as(self, file: File, content: Content) -> File | None:
        """The copy that was just made of a file which now holds another note, if there is one."""
        copies = [f for f in self._files.with_blob(file.note.blob) if f.spelling != file.spelling]
        if len(copies) != 1 or content.data is None:
            return None
        [copy], old = copies, self._text(file)
        if not old or not is_another_note(old, content.data):
            return None
        copied_after = copy.stamp.changed - file.stamp.changed
        replaced_after = content.stamp.changed - copy.stamp.changed
        # Two notes that were written together are twins, unless only the first has a past.
        is_new_copy = self._is_unedited(copy) and not self._is_unedited(file)
        is_twin = copied_after < replaced_after and not is_new_copy
        is_archive = (
            copied_after > 0
            and 0 <= replaced_after < _LATELY
            and not is_twin
            and self._history.notes.get(copy.note.path) == copy.note
            and _may_move(file.spelling, copy.spelling)
            and not is_backup_name(copy.spelling, file.spelling)
            and not may_share_a_template(file.spelling, copy.spelling, old)
        )
        return copy if is_archive else None

    def _is_unedited(self, file: File) -> bool:
        heads = self._history.versions.get(file.note.heads)
        earlier = self._history.versions.get(parent for head in heads for parent in head.parents)
        return not any(edit.blob for edit in earlier)

    def _up_to_date(self, file: File) -> File:
        """A file's record as it is now: a peer's commit of the same bytes may have changed it."""
        return file if file in self._unhoused else self._files.get(file.note.path) or file

    def _text(self, file: File) -> bytes | None:
        return self._history.text(file.note)


def _may_move(source: str, target: str) -> bool:
    """History has no renames of Obsidian's settings, as a clash could give one any name."""
    return not is_setting(source) and not is_setting(target)


class _Search:
    """Matches one batch of changed files with those that are gone or changed. Each matches once."""

    def __init__(
        self,
        folder: Folder,
        gone: Mapping[str, Gone],
        unhoused: Collection[File],
        departed: list[File],
        reads: list[Read],
        text: Callable[[File], bytes | None],
    ) -> None:
        self._folder, self._gone, self._unhoused, self._text = folder, gone, unhoused, cache(text)
        self._now_holds = {read.spelling: read.content for read in reads}
        self._by_inode = {file.stamp.inode: file for file in departed}
        self._by_blob: dict[str | None, list[File]] = defaultdict(list)
        for file in departed:
            self._by_blob[file.note.blob].append(file)
        left = [*(phase.file for phase in gone.values()), *unhoused]
        self._few = next((few for few in (departed, left) if len(few) <= _COMPARED_FILES), [])
        # Certain matches come first, so that no guess takes their file.
        self._certain = {r.spelling: same for r in reads if (same := self._same_file(r))}
        self._taken = set(self._certain.values())

    def source_of(self, read: Read) -> File | None:
        if read.spelling in self._certain:
            return self._certain[read.spelling]
        own = read.unread.file
        if not read.content.stamp.size or (own and own.note.blob == read.content.blob):
            return None
        for file in self._alike(read):
            is_other = file not in self._taken and file.note.path != normal(read.spelling)
            if is_other and not may_share_a_template(
                file.spelling, read.spelling, self._text(file)
            ):
                self._taken.add(file)
                return file
        return None

    def _same_file(self, read: Read) -> File | None:
        """The very file, by its inode, unless it was rewritten whole or is only a backup."""
        content = read.content
        file = self._by_inode.get(content.stamp.inode)
        if not file or file.note.path == normal(read.spelling):
            return None
        try:
            there = self._folder.status(file.spelling)
            folder, name = self._folder.parent(read.spelling)
            born = birth(name, folder)
        except OSError:
            return None
        if born and born > file.stamp.changed:  # file systems reuse an inode at once
            return None
        is_link = there and there.st_ino == content.stamp.inode
        if is_link or (there and is_backup_name(read.spelling, file.spelling)):
            return None
        if content.stamp.modified == file.stamp.modified:
            return file
        old, new = self._text(file), content.data
        is_edited = not old or not new or resembles(old, new, of_old=0.5, of_new=0)
        return file if born and is_edited else None

    def _alike(self, read: Read) -> Iterator[File]:
        """Files that have left their names, with the same bytes or most of the same lines."""
        content, own = read.content, read.unread.file
        same_bytes = self._by_blob.get(content.blob, [])
        while same_bytes and same_bytes[-1] in self._taken:
            same_bytes.pop()
        yield from filter(self._has_left, same_bytes[-_COMPARED_FILES:])
        if not content.data or same_bytes:  # a copy of one file is no edit of another
            return
        same_inode = self._by_inode.get(content.stamp.inode)
        if not own and same_inode and same_inode.spelling in self._gone:
            text = self._text(same_inode) or b""
            if resembles(text, content.data, of_old=0.5, of_new=0):
                yield same_inode
        for file in self._few:
            if file != own and self._has_left(file) and (not own or self._has_left(own)):
                text = self._text(file) or b""
                if resembles(text, content.data, of_old=0.6, of_new=0.5):
                    yield file

    def _has_left(self, file: File) -> bool:
        """Whether a file is gone, or its name now holds another note."""
        if file.spelling in self._gone or file in self._unhoused:
            return True
        if file.spelling in self._certain or file in self._taken:
            return True
        content = self._now_holds.get(file.spelling)
        if not content or content.blob == file.note.blob:
            return False
        if content.blob in self._by_blob:
            return True
        old = self._text(file)
        return bool(old and content.data and is_another_note(old, content.data))
