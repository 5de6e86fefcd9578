"""Finds the notes that this node has in its history and could not put on its disk."""

from collections.abc import Mapping

from protocol.paths import normal, path_fault
from vault.folder.holds import Hold
from vault.folder.records import Files
from vault.history.notes import Notes

_OBSTACLES = ("unreadable", "unsyncable", "database")


def unwritten(holds: Mapping[str, Hold], notes: Notes, files: Files) -> list[str]:
    """List the holds of files that cannot be written, or that are in the way of a note."""

    def is_in_the_way(path: str) -> bool:
        if path_fault(path):
            return False
        file = files.get(path)
        return notes.get(path).blob != (file.note.blob if file else None)

    return sorted(
        spelling
        for spelling, hold in holds.items()
        if hold.kind == "unwritable"
        or (hold.kind in _OBSTACLES and is_in_the_way(normal(spelling)))
    )
