"""Finds what a save builds on, which is not the file on disk if its writer read an earlier one."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from protocol.commits import SECOND
from protocol.limits import MIB
from vault.capture.content import Content
from vault.folder.stated import is_base_stated
from vault.folder.trail import Replacement, Trail
from vault.guards.same_note import is_daily_note
from vault.guards.stale_saves import Replaced, Staleness, replaces_unread, staleness
from vault.history.author import Author
from vault.history.edits import Note
from vault.store.staging import Objects

_LATELY = 600 * SECOND
_COMPARED_BYTES, _NEAR = 32 * MIB, 4


class Base(NamedTuple):
    version: Note
    lacks: Note | None = None  # the version with peers' edits that the save lacks, to be listed


class Bases:
    def __init__(self, root: Path, trail: Trail, objects: Objects, author: Author) -> None:
        self._root, self._trail, self._objects, self._author = root, trail, objects, author

    def of(self, content: Content, on_disk: Note) -> Base:
        """The base of a save over `on_disk`, which has no blob if a peer deleted or moved it."""
        trail = list(self._trail.of(on_disk.path))
        is_recent = trail and content.stamp.modified - trail[0].at < _LATELY
        if not is_recent or content.data is None or b"\0" in content.data:
            return Base(on_disk)
        compared = [on_disk.blob, *(blob for r in trail for blob in (r.before.blob, r.after))]
        if on_disk.blob in (erased := self._objects.absent(filter(None, compared))):
            return Base(on_disk)
        trail = [r for r in trail if erased.isdisjoint([r.before.blob, r.after])]
        read = cache(lambda blob: self._objects.read(blob) if blob else b"")
        current, last_own = read(on_disk.blob), _before_peers(trail, on_disk)
        if not is_daily_note(on_disk.path):  # two starts of any other note are not merged
            trail = [r for r in trail if r.before.blob]
        found = staleness(content.data, current, _texts(trail, read), self._author.name)
        if not found and last_own and replaces_unread(content.data, current, read(last_own.blob)):
            found = Staleness(None)
        if not found and erased and set(current.splitlines()) - set(content.data.splitlines()):
            found = Staleness(None)  # it may have been made from an erased version
        if not found or is_base_stated(self._root, on_disk.path, content.blob):
            return Base(on_disk)
        version = on_disk if found.base is None else trail[found.base].before
        return Base(version, lacks=on_disk if on_disk.blob else None)


def _before_peers(trail: list[Replacement], on_disk: Note) -> Note | None:
    """The version before the peers' edits that led to this one. None if it was saved here."""
    version = None
    for replacement in trail:
        if replacement.after != (version or on_disk).blob:
            break
        version = replacement.before
    return version


def _texts(trail: list[Replacement], read: Callable[[str | None], bytes]) -> Iterator[Replaced]:
    left = _COMPARED_BYTES
    for number, replacement in enumerate(trail):
        if (left := left - replacement.before.size) < 0:
            return
        is_out_of_order = any(near.is_late for near in trail[number : number + _NEAR])
        yield Replaced(read(replacement.before.blob), read(replacement.after), is_out_of_order)
