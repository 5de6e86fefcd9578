"""Whether the folder really holds what history says that a path has."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from vault.folder.holds import Hold
from vault.folder.records import Files
from vault.folder.tree import Stamp
from vault.history.edits import Note

Presence = Literal["here", "deleted", "held", "missing", "differs"]


def presence(note: Note, root: Path, files: Files, holds: Mapping[str, Hold]) -> Presence:
    """A file `differs` until its save is committed, or a peer's is written over it."""
    file = files.get(note.path)
    if (spelling := file.spelling if file else note.path) in holds:
        return "held"
    if not note.blob:
        return "deleted"
    try:
        stamp = Stamp.of((root / spelling).lstat())
    except OSError:
        return "missing"
    is_same = file and (file.stamp.size, file.stamp.modified) == (stamp.size, stamp.modified)
    return "here" if file and is_same and file.note.blob == note.blob else "differs"
