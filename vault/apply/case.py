"""Finds a place for notes whose folders a disk that ignores case has under another spelling."""

import posixpath
from contextlib import suppress

from protocol.paths import folders_of, normal
from vault.folder.records import Files
from vault.folder.tree import Folder
from vault.history.notes import Notes


def make_room(folder: Folder, notes: Notes, spellings: list[str]) -> None:
    """Make the folders of these new files, and give an alias to each that needs one."""
    above = dict.fromkeys(top for spelling in spellings for top in folders_of(spelling))
    for wanted in above:
        with suppress(OSError):  # to write the file will fail too, and say why
            listed = folder.listings.respell(wanted)
            if not folder.listings.has(listed):
                folder.parent(f"{wanted}/", create=True)
                folder.listings.forget()
            elif posixpath.basename(listed) != posixpath.basename(wanted) and _was_left(
                notes, listed
            ):
                folder.rename_folder(listed, posixpath.basename(wanted))
    places = {_place(folder, spelling): spelling for spelling in reversed(spellings)}
    has_file = folder.listings.has
    folder.aliases.update(
        {p: s for p, s in places.items() if not has_file(folder.listings.respell(p))}
    )


def adopt_files(folder: Folder, notes: Notes, files: Files) -> None:
    """Give the aliases that the files need which were here before this history came."""
    unwritten = (note.path for note in notes.present() if not files.get(note.path))
    places = {_place(folder, path): path for path in map(folder.spell, unwritten)}
    folder.aliases.update({p: s for p, s in places.items() if not notes.get(normal(p)).blob})


def _place(folder: Folder, spelling: str) -> str:
    """How the disk lists a file that is written under this spelling."""
    above, name = posixpath.split(spelling)
    return posixpath.join(above and folder.listings.respell(above), name)


def _was_left(notes: Notes, listed: str) -> bool:
    """Whether every note has left this spelling of a folder, as when a peer changed its case."""
    once_there = notes.under(normal(listed))
    return bool(once_there) and not any(note.blob for note in once_there)
