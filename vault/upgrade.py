"""Brings a vault that an older release settled up to this release's merge, changing no note.

A note with several heads could merge otherwise now. So its settled bytes are first committed on
top of those heads, with its conflicts: a bridge. It all happens in the transaction that opens the
vault, so an upgrade that is cut short leaves nothing behind and starts again.
"""

from msgspec.structs import replace

from protocol.commits import read_commit
from protocol.versions import MERGE_VERSION
from vault.history.commits import History
from vault.history.edits import Note, sources
from vault.history.heads import Touched
from vault.history.settle import conflict_of
from vault.parts import Parts


def upgrade(parts: Parts, rebuilt_from: str | None) -> None:
    """`rebuilt_from` is the store's `main`, if the index has just been made again from it."""
    history = parts.history
    if history.index.fact("merge") == MERGE_VERSION:
        return
    forks = [note for note in history.notes.under("") if _is_fork(history, note)]
    touched: Touched = set()
    if rebuilt_from:
        forks = [old for note in forks if (old := _as_exported(parts, rebuilt_from, note))]
    else:
        _index_again(history, touched)
    if forks and not parts.author.read_only:
        _bridge(parts, forks)
    history.heads.settle(touched)
    history.index.set_fact("merge", MERGE_VERSION)


def _is_fork(history: History, note: Note) -> bool:
    heads = sources(history.versions.get(note.heads)) if note.heads[1:] else []
    return len({head.blob for head in heads}) > 1


def _index_again(history: History, touched: Touched) -> None:
    """Edits keep their ids, by which the notes and the folder's records name them."""
    history.graph.drop_followed_tips()
    history.heads.clear()
    history.ancestry.clear()
    for seq in range(1, history.graph.last_seq() + 1):
        history.ancestry.add(entry := history.graph.at(seq))
        if entry.node:
            history.heads.add(read_commit(history.objects.read(entry.id)), entry, touched)


def _as_exported(parts: Parts, main: str, note: Note) -> Note | None:
    """The note as `main` has it, if that is not how it merges now.

    What the old merge listed went with the index, so the difference is listed instead.
    """
    entry = parts.store.run("ls-tree", "-z", main, "--", f":(literal){note.path}").split()
    if entry[1:2] != [b"blob"] or (blob := entry[2].decode()) == note.blob:
        return None
    heads = sources(parts.history.versions.get(note.heads))
    conflicts = note.conflicts or (conflict_of("overlap", heads),)
    return replace(note, blob=blob, size=len(parts.history.objects.read(blob)), conflicts=conflicts)


def _bridge(parts: Parts, forks: list[Note]) -> None:
    author = parts.author
    changes = [[author.change(note, note.blob, note.size, note.saved, "upgrade")] for note in forks]
    before = {note.path: note for note in forks}
    for bridge in author.commit(changes, {}):
        if (file := parts.files.get(bridge.path)) and file.note == before[bridge.path]:
            parts.files.put([replace(file, note=bridge)])
