"""Reads history: the log, and the vault as it was at a commit or a time."""

import heapq
from collections.abc import Iterator
from itertools import groupby, islice

import msgspec

from protocol.commits import SECOND
from protocol.errors import LoremeshError
from protocol.paths import folders_of, is_within
from vault.history.commits import History
from vault.history.edits import Edit, Note
from vault.history.graph import Indexed
from vault.history.settle import settle

Moment = str | float  # the start of a commit's id, or seconds since 1970
BEFORE = "~"  # after a commit's id: what its node had just before it
_PATHS_LISTED = 50
_ACTIONS = {"restore": "restored", "resolve": "resolved", "upgrade": "merged"}


class LoggedChange(msgspec.Struct, frozen=True, omit_defaults=True):
    path: str
    action: str
    renamed_from: str | None = None


class Logged(msgspec.Struct):
    commit: str
    node: str
    time: float
    changed: int
    changes: list[LoggedChange]  # the first few


def log(history: History, path: str, limit: int) -> list[Logged]:
    """The commits that changed a path, newest first. A note's log follows it through renames."""
    if path:
        rows = history.versions.ids_of_notes_under(path)
        touched = {seq: [i for _, i in group] for seq, group in groupby(rows, lambda row: row[0])}
        if not touched:
            raise LoremeshError(f"{path} is not in the vault's history.")
        entries = (history.graph.at(seq) for seq in sorted(touched, reverse=True))
        return [describe(history, e, touched[e.seq]) for e in _newest(entries, limit)]
    entries = (history.graph.at(seq) for seq in range(history.graph.last_seq(), 0, -1))
    return [describe(history, entry) for entry in _newest((e for e in entries if e.node), limit)]


def _newest(by_arrival: Iterator[Indexed], limit: int) -> list[Indexed]:
    """The newest by their own time. It looks well past the last few, as some arrive late."""
    return heapq.nlargest(limit, islice(by_arrival, limit + 5000), key=lambda e: (e.time, e.seq))


def describe(history: History, entry: Indexed, ids: list[int] | None = None) -> Logged:
    chosen = entry.edits if ids is None else ids
    changes = []
    for edit in history.versions.get(chosen[:_PATHS_LISTED]):
        before = [parent for parent in history.versions.get(edit.parents) if parent.blob]
        if edit.blob and edit.cause != "save":
            changes.append(LoggedChange(edit.path, _ACTIONS[edit.cause]))
        elif not edit.blob:
            changes.append(LoggedChange(edit.path, "deleted"))
        elif before and all(parent.path != edit.path for parent in before):
            changes.append(LoggedChange(edit.path, "renamed", before[0].path))
        else:
            changes.append(LoggedChange(edit.path, "edited" if before else "created"))
    left = {change.renamed_from for change in changes}
    shown = [change for change in changes if change.action != "deleted" or change.path not in left]
    changed = len(chosen) - len(changes) + len(shown)
    return Logged(entry.id, entry.node or "", entry.time / SECOND, changed, shown)


def notes_at(history: History, path: str, moment: Moment) -> dict[str, Note]:
    """The notes at or under `path` at that moment. A note renamed since keeps today's path."""
    happened = _commits_by(history, moment)
    ids = (edit for seq, edit in history.versions.ids_of_notes_under(path) if seq in happened)
    heads: dict[int, Edit] = {}
    for edit in history.versions.get(ids):
        heads[edit.id] = edit
        for parent in edit.parents + edit.replaced:
            heads.pop(parent, None)
    folders = {folder for head in heads.values() if head.blob for folder in folders_of(head.path)}
    with history.index.transaction():
        notes = [
            n for n in settle(list(heads.values()), folders.__contains__, history.heads) if n.blob
        ]
    inside = {n.path: n for n in notes if is_within(n.path, path)}
    if not inside:
        origins = {head.origin for head in history.versions.get(history.notes.get(path).heads)}
        for note in notes:
            if any(heads[head].origin in origins for head in note.heads):
                return {path: msgspec.structs.replace(note, path=path)}
    return inside


def _commits_by(history: History, moment: Moment) -> set[int]:
    if not isinstance(moment, str):
        return {entry.seq for entry in history.graph.all() if entry.time <= moment * SECOND}
    commit = find_commit(history, moment.removesuffix(BEFORE))
    # Attachments are on a branch of their own, so only their time can place them.
    others = [e for e in history.graph.all() if e.heavy and e.time <= commit.time]
    ancestors = history.graph.missing([commit], [])
    happened = {entry.seq for entry in ancestors + ([] if commit.heavy else others)}
    return happened - {commit.seq} if moment.endswith(BEFORE) else happened


def find_commit(history: History, prefix: str) -> Indexed:
    found = history.graph.starting_with(prefix)
    if len(found) != 1:
        problem = "More than one commit starts" if found else "No commit starts"
        raise LoremeshError(f"{problem} with {prefix}. See: loremesh log")
    return found[0]


def version_at(history: History, path: str, moment: Moment | None) -> Note | None:
    """A note at a moment. For a commit that changed it, that very version, even one that lost."""
    if moment is None:
        note = history.notes.get(path)
        return note if note.blob else None
    if (
        isinstance(moment, str)
        and not moment.endswith(BEFORE)
        and (edit := history.versions.find((find_commit(history, moment).id, path)))
    ):
        return Note(path, edit.blob, edit.size) if edit.blob else None
    return notes_at(history, path, moment).get(path)
