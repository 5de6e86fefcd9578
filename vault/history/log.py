"""The log: who did what to which paths, newest first."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

import msgspec

from protocol.commits import SECOND
from protocol.errors import LoremeshError
from vault.history.commits import History
from vault.history.edits import Edit
from vault.history.graph import Indexed
from vault.history.lineage import Lineage, lineage_at, merges_in
from vault.history.moments import MERGED, Moment, commits_by

PATHS_LISTED = 50
_LATE_COMMITS = 5000  # how far past the last few to look, as some arrive late
_ACTIONS = {
    "restore": "restored",
    "resolve": "resolved",
    "upgrade": "merged",
    "erase": "cleaned",
    "lost": "reverted",
}


class LoggedChange(msgspec.Struct, frozen=True, omit_defaults=True):
    path: str
    action: str
    renamed_from: str | None = None
    deleted: bool = False  # by whatever action


class Logged(msgspec.Struct):
    commit: str
    node: str
    time: float
    changed: int
    changes: list[LoggedChange]  # the first few
    erased: int = 0  # how many versions it erased


def log(
    history: History, path: str, limit: int, since: Moment | None = None, paths: int = PATHS_LISTED
) -> list[Logged]:
    """The commits that changed a note, a folder or the vault. It follows a note's renames."""
    touched = _touching(history, path) if path else None
    seqs: Iterable[int] = sorted(touched or (), reverse=True)
    if touched is None:
        seqs = range(history.graph.last_seq(), 0, -1)
    if since is not None:
        earlier = commits_by(history, since)
        seqs = (seq for seq in seqs if seq not in earlier)
    entries = (
        entry
        for entry in map(history.graph.at, seqs)
        if entry.node and (entry.edits or history.erasures.count_at(entry.seq))
    )
    recent = islice(entries, limit + _LATE_COMMITS)
    newest = heapq.nlargest(limit, recent, key=lambda entry: (entry.time, entry.seq))
    return [describe(history, e, touched[e.seq] if touched else None, paths) for e in newest]


def is_folder(history: History, path: str) -> bool:
    """Whether anything is below a path or, unless a note is there now, ever was."""
    below = [note for note in history.notes.under(path) if note.path != path]
    return bool(below) and not history.notes.get(path).blob


def _touching(history: History, path: str) -> dict[int, list[int]]:
    """The edits to a note or a folder, by their commit's `seq`."""
    if is_folder(history, path):
        rows = history.versions.ids_of_notes_under(path)
    else:
        rows = history.versions.ids_of_notes(lineage_at(history, path).origins)
    if not rows:
        raise LoremeshError(f"{path} is not in the vault's history.")
    touched = defaultdict(list)
    for seq, edit in rows:
        touched[seq].append(edit)
    return touched


def describe(
    history: History, entry: Indexed, ids: Iterable[int] | None = None, paths: int = PATHS_LISTED
) -> Logged:
    edits = [e for e in history.versions.get(entry.edits if ids is None else ids) if not e.moved]
    edits.sort(key=lambda edit: edit.path)
    changes = [change_of(history, edit) for edit in edits[:paths]]
    erased = history.erasures.count_at(entry.seq)
    return Logged(entry.id, entry.node or "", entry.time / SECOND, len(edits), changes, erased)


def change_of(history: History, edit: Edit) -> LoggedChange:
    before = [source.path for source in history.versions.get(edit.sources)]
    source = before[-1] if edit.blob and before and edit.path not in before else None
    if edit.cause != "save":
        action = _ACTIONS[edit.cause]
    elif not edit.blob:
        action = "deleted"
    else:
        action = "renamed" if source else "edited" if before else "created"
    return LoggedChange(edit.path, action, source, not edit.blob)


def versions_of(history: History, lineage: Lineage) -> list[Sequence[Edit]]:
    """Each version of a note, newest first: an edit, or the several behind a merged text."""
    saved: list[Sequence[Edit]] = [[edit] for edit in lineage.edits if not edit.moved]
    rows = history.versions.ids_of_notes(lineage.origins)
    times = {edit: history.graph.at(seq).time for seq, edit in rows}

    def when(edits: Sequence[Edit]) -> list[tuple[int, int]]:
        return sorted(((times[edit.id], edit.id) for edit in edits), reverse=True)

    return sorted(saved + merges_in(history, lineage), key=when, reverse=True)


def name_of(edits: Sequence[Edit]) -> str:
    """What to give as the moment of a version."""
    return MERGED.join(sorted(edit.commit for edit in edits))


def describe_version(history: History, edits: Sequence[Edit]) -> Logged:
    """A merged text has the time of its last edit, and its authors' ids joined as its commits'."""
    commits = filter(None, (history.graph.find(edit.commit) for edit in edits))
    last = max(edits, key=lambda edit: (len(edit.moves), edit.order))
    change = LoggedChange(last.path, "merged") if edits[1:] else change_of(history, last)
    nodes = MERGED.join(dict.fromkeys(edit.node for edit in edits))
    return Logged(name_of(edits), nodes, max(c.time for c in commits) / SECOND, 1, [change])
