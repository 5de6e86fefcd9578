"""Brings back an earlier version of a note, a folder or the vault."""

import os
import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from protocol.errors import LoremeshError
from protocol.paths import is_within, normal
from vault.folder.holds import UNDONE_BY_RESTORE
from vault.folder.records import File, Files
from vault.folder.states import States
from vault.folder.tree import SET_ASIDE
from vault.history.commits import History
from vault.history.edits import Note
from vault.history.moments import BEFORE, Moment, find_commit, notes_at, version_at
from vault.review.plan import Plan, Wanted


def going_back(history: History, path: str, moment: Moment, to: str | None = None) -> Plan:
    """The plan that makes a path, and all below it, as it was. One note may go `to` another path.

    A file never takes the place of a folder, nor a folder that of a file.
    """
    is_note = bool(to or history.notes.get(path).heads)
    version = version_at(history, path, moment) if is_note else None
    then = {path: version} if version else notes_at(history, path, moment)
    if path in then:
        return {to or path: Wanted(then[path])}
    if not then and not _is_before_a_restore(history, path, moment):
        raise LoremeshError(f"{path or 'The vault'} held nothing then. See: loremesh log")
    now = [note for note in history.notes.under(path) if note.blob]
    gone = [note for note in now if note.path not in then and (note.path != path or not then)]
    plan = {note.path: Wanted(Note(note.path)) for note in gone}
    renamed = {edit.origin: note.path for note in gone for edit in history.versions.get(note.heads)}
    for name, wanted in then.items():
        origins = (edit.origin for edit in history.versions.get(wanted.heads if renamed else ()))
        plan[name] = Wanted(wanted, next(filter(None, map(renamed.get, origins)), None))
    return plan


def _is_before_a_restore(history: History, path: str, moment: Moment) -> bool:
    """Going back to when there was nothing is a slip, unless it undoes a restore."""
    if not isinstance(moment, str) or not moment.endswith(BEFORE):
        return False
    edits = history.versions.get(find_commit(history, moment.removesuffix(BEFORE)).edits)
    return any(edit.cause == "restore" and is_within(edit.path, path) for edit in edits)


def refuse_if_held(states: States, paths: set[str]) -> None:
    """Refuse to write over a privately held file, as its bytes are in no commit."""
    for path in paths.intersection(map(normal, states.all_held_as("private", "database"))):
        raise LoremeshError(
            f"{path} is held, and history lacks what it holds now, so nothing was restored. "
            "See: loremesh held"
        )


def undo_accidents(history: History, states: States, files: Files, top: str) -> list[str]:
    """Let history be written over the mass changes, old copies and read-only edits below a path.

    Returns their spellings. One whose bytes are in no commit stays held, for `set_aside`.
    """
    undone = [s for s in states.all_held_as(*UNDONE_BY_RESTORE) if is_within(normal(s), top)]
    undo(history, states, files, undone)
    return undone


def undo(history: History, states: States, files: Files, spellings: list[str]) -> None:
    """Let history be written over these held files."""
    for spelling in spellings:
        path, hold = normal(spelling), states.holds[spelling]
        file = files.get(path)
        is_stored = hold.blob and not history.objects.absent([hold.blob])
        if file and hold.stamp and is_stored and history.heads.once_held(path, hold.blob or ""):
            old_version = replace(file.note, blob=hold.blob, size=hold.stamp.size)
            files.put([File(spelling, hold.stamp, old_version)])
            states.clear(spelling)
        else:
            files.forget([path])
            if not hold.is_lasting:
                states.clear(spelling)


def set_aside(root: Path, spellings: list[str]) -> None:
    """Move files to `.loremesh/replaced`, where they do not sync. An empty one is deleted."""
    aside = root / SET_ASIDE / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    for spelling in spellings:
        (aside / spelling).parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            (root / spelling).rename(aside / spelling)
            if not (aside / spelling).stat().st_size:
                (aside / spelling).unlink()
        with suppress(OSError):
            os.removedirs((aside / spelling).parent)  # those that are empty
