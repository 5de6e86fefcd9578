"""Works out which versions an erasure covers."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Set

from protocol import limits
from protocol.commits import Erased
from vault.folder.erased import ErasedTexts
from vault.forget.search import Search
from vault.history.commits import History
from vault.history.edits import Edit


def standing(history: History) -> Iterator[str | None]:
    """The blobs that are current, or in an open conflict."""
    for note in history.notes.under(""):
        yield note.blob
        for conflict in note.conflicts:
            found = filter(None, map(history.versions.find, conflict.versions))
            yield from (edit.blob for edit in found)


def holding(history: History, search: Search) -> dict[str, Erased]:
    """The blobs that hold a text, those too that came after the search of the store had begun."""
    if not search.has_run:
        search.run()
    if search.texts:
        search.look_at(history.objects, {*history.versions.blobs(), *history.merges.all_made()})
    return {name: each for name, each in search.hits().items() if "." not in name}


def covered(
    history: History, erasures: Mapping[int, str | None], search: Search, me: str
) -> dict[str, Erased]:
    """The blobs here that these erasures cover, whether or not they name them."""
    found, absent = holding(history, search), history.objects.absent
    for blob in saved_knowingly(history, erasures, me):
        found.pop(blob or "", None)
    of_paths = [seq for seq, path in erasures.items() if path is not None]
    past = unknown_pasts(history, erasures)
    versions = past.union(each.blob for each in history.erasures.named_by(of_paths))
    past |= merged_from(history, versions - absent(versions))
    return {blob: Erased(blob) for blob in past} | found


def unknown_pasts(history: History, erasures: Mapping[int, str | None]) -> set[str]:
    """The past versions of the paths that these erase, which their authors did not have."""
    return {
        blob
        for seq, path in erasures.items()
        if path is not None
        for blob in past_versions(history, path, unknown_to(history, seq))
    }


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
                blobs.update(e.blob for e in history.versions.get(entry.edits) if _is_meant(e))
    return blobs


def bringing_back(history: History, edits: Iterable[Edit], texts: ErasedTexts) -> Iterator[Erased]:
    """Where these edits add an erased text, unless a person did so after its erasure."""
    graph, objects = history.graph, history.objects
    for edit in edits:
        found = texts.found_in([history.text(edit.as_note) or b""])
        for source in history.versions.get(edit.sources) if found else ():
            if source.blob and not history.erasures.among([source.blob]):
                for inherited in texts.found_in(objects.stream_if_here(source.blob)):
                    found.pop(inherited, None)
        for each, start in found.items():
            erasure, blob = graph.seq_of(texts.erasure_of(each)), edit.blob or ""
            meant = filter(_is_meant, history.versions.with_blobs([blob]))
            saves = (graph.seq_of(save.commit) for save in meant)
            if erasure and not any(history.ancestry.follows(save, erasure) for save in saves):
                yield Erased(blob, start, each.length)


def _is_meant(edit: Edit) -> bool:
    return edit.cause not in ("erase", "lost", "upgrade")


def merged_from(history: History, versions: Set[str]) -> set[str]:
    """The texts that no edit names, and that are mostly made of these versions: their merges."""
    if not versions:
        return set()
    objects, kept = history.objects, {*history.versions.blobs(), *standing(history)}
    candidates = {blob for blob, _ in objects.store.blobs()} | set(history.merges.all_made())
    candidates.update(key for key, (kind, _) in objects.staged.items() if kind == "blob")
    if not (candidates := candidates - kept):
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
