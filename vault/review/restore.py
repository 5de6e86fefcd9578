"""Brings back an earlier version of a note, a folder or the vault."""

from msgspec.structs import replace

from protocol.commits import Change
from protocol.errors import LoremeshError
from protocol.paths import is_within, normal
from vault.folder.records import File, Files
from vault.folder.states import States
from vault.history.author import Author
from vault.history.commits import History
from vault.history.edits import Note
from vault.history.log import Moment, notes_at, version_at


def changes_back_to(history: History, author: Author, path: str, moment: Moment) -> list[Change]:
    """The edits that would make a path, and all below it, as it was at a moment."""
    current = {note.path: note for note in history.notes.under(path)}
    version = version_at(history, path, moment) if path in current else None
    then = {path: version} if version else notes_at(history, path, moment)
    if not then:
        raise LoremeshError(f"{path or 'The vault'} held nothing then. See: loremesh log")
    changes = []
    for name in sorted(current.keys() | then.keys()):
        note, wanted = current.get(name, Note(name)), then.get(name, Note(name))
        if note.blob != wanted.blob:
            changes.append(author.change(note, wanted.blob, wanted.size))
    return changes


def refuse_if_held(states: States, paths: set[str]) -> None:
    """Refuse to write over a privately held file, as its bytes are in no commit."""
    for path in paths.intersection(map(normal, states.all_held_as("private"))):
        raise LoremeshError(
            f"{path} is held, and history lacks what it holds now, so nothing was restored. "
            "Move it out of the vault, or see: loremesh held"
        )


def undo_mass_changes(states: States, files: Files, top: str) -> list[str]:
    """Let history be written over the held mass changes below a path. Returns their paths.

    What such a file holds, nothing or an old version, is safe to write over.
    """
    undone = []
    for spelling in states.all_held_as("mass"):
        path, hold = normal(spelling), states.holds[spelling]
        if is_within(path, top):
            if not hold.stamp:
                files.forget([path])
            elif file := files.get(path):
                held = replace(file.note, blob=hold.blob, size=hold.stamp.size)
                files.put([File(spelling, hold.stamp, held)])
            states.clear(spelling)
            undone.append(path)
    return undone
