"""Works out which versions an erasure covers."""

from collections.abc import Collection, Iterable, Iterator, Set

from protocol import limits
from vault.history.commits import History


def standing(history: History) -> Iterator[str | None]:
    """The blobs that are current, or in an open conflict."""
    for note in history.notes.under(""):
        yield note.blob
        for conflict in note.conflicts:
            found = filter(None, map(history.versions.find, conflict.versions))
            yield from (edit.blob for edit in found)


def past_versions(history: History, path: str, commits: Collection[int] | None = None) -> set[str]:
    """The blobs that only the past of a note or folder has; if `commits` are given, by those."""
    rows = history.versions.ids_of_notes_under(path)
    own = {edit for _, edit in rows}
    chosen = history.versions.get(edit for seq, edit in rows if commits is None or seq in commits)
    elsewhere = {edit.blob for edit in history.versions.all() if edit.id not in own}
    blobs = {edit.blob for edit in chosen if edit.blob and edit.size}
    return blobs - elsewhere - set(standing(history))


def unknown_to(history: History, erasure: int) -> set[int]:
    """The commits that were here before an erasure came, and that its author did not have."""
    graph = history.graph
    return {e.seq for e in graph.missing(graph.tips(), [graph.at(erasure)]) if e.seq < erasure}


def saved_knowingly(history: History, erasures: Collection[int], me: str) -> set[str | None]:
    """The blobs that other nodes committed after they had heard of one of these erasures."""
    after = set(erasures)
    blobs: set[str | None] = set()
    for entry in map(history.graph.at, range(min(after), history.graph.last_seq() + 1)):
        if not after.isdisjoint(entry.parents):
            after.add(entry.seq)
            if entry.node != me:
                blobs.update(edit.blob for edit in history.versions.get(entry.edits))
    return blobs


def merged_from(history: History, versions: Set[str]) -> set[str]:
    """The texts that no edit names, and that are mostly made of these versions: their merges."""
    store, kept = history.objects.store, {*history.versions.blobs(), *standing(history)}
    candidates = {blob for blob, _ in store.blobs()} | set(history.merges.all_made())
    if not versions or not (candidates := candidates - kept):
        return set()
    known = {hash(line) for blob in versions for line in _lines(history, blob)}
    found = set()
    for blob in candidates - history.objects.absent(candidates):
        lines = list(_lines(history, blob))
        if 2 * sum(len(line) for line in lines if hash(line) in known) > sum(map(len, lines)):
            found.add(blob)
    return found


def _lines(history: History, blob: str) -> Iterable[bytes]:
    """The lines of as much of a blob's start as a note may have."""
    large = history.objects.store.large
    if layout := large.layout(blob):
        return large.read(layout, 0, limits.MERGE_BYTES).splitlines()
    return history.objects.read(blob).splitlines()
