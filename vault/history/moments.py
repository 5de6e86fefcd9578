"""The vault, or one note, as it was at a commit or a time."""

from msgspec.structs import replace

from protocol.commits import SECOND, read_commit
from protocol.errors import LoremeshError
from protocol.paths import folders_of, is_within
from vault.history.commits import History
from vault.history.edits import Edit
from vault.history.graph import Indexed
from vault.history.lineage import lineage_at
from vault.history.recall import Recalled, recall, recall_all

Moment = str | float  # the start of a commit's id, or seconds since 1970
BEFORE = "~"  # after a commit's id: what its node had just before it
MERGED = "+"  # between commits' ids: the merge of their versions


def find_commit(history: History, prefix: str) -> Indexed:
    found = history.graph.starting_with(prefix)
    if len(found) != 1:
        problem = "More than one commit starts" if found else "No commit starts"
        raise LoremeshError(f"{problem} with {prefix}. See: loremesh log")
    return found[0]


def notes_at(history: History, path: str, moment: Moment) -> dict[str, Recalled]:
    """The notes at or under `path` at that moment. A note renamed since keeps today's path."""
    happened = commits_by(history, moment)
    # No edit has the name of a file that was put beside another, so look through its folder.
    folder, _, name = path.rpartition("/")
    notes = _notes_after(history, folder if " (file " in name else path, happened)
    if inside := {note.path: note for note in notes if is_within(note.path, path)}:
        return inside
    if not history.notes.get(path).blob:
        return {}
    lineage = lineage_at(history, path)
    own = {edit.id for edit in lineage.edits}
    for name in dict.fromkeys(edit.path for edit in lineage.edits):
        for note in _notes_after(history, name, happened):
            if own.intersection(note.heads):
                return {path: replace(note, path=path)}
    return {}


def _notes_after(history: History, path: str, happened: set[int]) -> list[Recalled]:
    """What these commits made of the notes that were ever at or under a path."""
    ids = (edit for seq, edit in history.versions.ids_of_notes_under(path) if seq in happened)
    heads: dict[int, Edit] = {}
    for edit in history.versions.get(ids):
        heads[edit.id] = edit
        for parent in edit.parents + edit.replaced:
            heads.pop(parent, None)
    folders = {folder for head in heads.values() if head.blob for folder in folders_of(head.path)}
    return recall_all(history, list(heads.values()), folders.__contains__)


def commits_by(history: History, moment: Moment) -> set[int]:
    """The `seq` of each commit that had happened."""
    if not isinstance(moment, str):
        return {entry.seq for entry in history.graph.all() if entry.time <= moment * SECOND}
    if MERGED in moment:
        return set().union(*(commits_by(history, each) for each in moment.split(MERGED)))
    commit = find_commit(history, moment.removesuffix(BEFORE))
    happened = {entry.seq for entry in history.graph.missing([commit], [])}
    if not commit.is_apart and read_commit(history.objects.read(commit.id)).record.version == 1:
        # Notes did not build on attachments then, so only their time can place those.
        happened |= {e.seq for e in history.graph.all() if e.is_apart and e.time <= commit.time}
    return happened - {commit.seq} if moment.endswith(BEFORE) else happened


def edits_at(history: History, path: str, moment: Moment) -> list[Edit]:
    """What each commit that a moment names did to a note. Nothing unless each changed it."""
    if not isinstance(moment, str) or moment.endswith(BEFORE):
        return []
    commits = [find_commit(history, prefix).id for prefix in moment.split(MERGED)]
    found = {commit: history.versions.find((commit, path)) for commit in commits}
    if not all(found.values()):  # it may have had another name
        named = {edit.commit: edit for edit in lineage_at(history, path).edits if not edit.moved}
        found = {commit: edit or named.get(commit) for commit, edit in found.items()}
    return list(filter(None, found.values())) if all(found.values()) else []


def version_at(history: History, path: str, moment: Moment | None) -> Recalled | None:
    """A note at a moment. For a commit that changed it, that very version, even one that lost."""
    if moment is None:
        note = history.notes.get(path)
        version = Recalled(path, note.blob, note.size, note.saved, note.heads, note.conflicts)
    elif edits := edits_at(history, path, moment):
        version = recall(history, path, edits)
    else:
        return notes_at(history, path, moment).get(path)
    return version if version.blob else None
