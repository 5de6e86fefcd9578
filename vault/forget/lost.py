"""Goes on without versions whose bytes no member has, as after a disk was lost.

A lost head is ended by an edit that restates what it came from, and is listed as a conflict. A lost
version further back is named in a signed record, so that no node's merge waits for it.
"""

from collections.abc import Callable, Collection, Iterable, Set

from msgspec.structs import replace

from protocol import limits
from protocol.commits import Change, object_id
from vault.forget.search import without
from vault.history.author import Author
from vault.history.commits import History
from vault.history.edits import Edit, Note
from vault.merge.threeway import newest
from vault.store.missing import MissingBytesError


def in_doubt(history: History, awaited: Collection[str]) -> set[str]:
    """These blobs, and the absent ones that would stand in for them."""
    absent = history.objects.absent
    heads = [edit for edit in history.versions.with_blobs(awaited) if history.heads.has(edit)]
    earlier = _behind(history, heads, lambda edit: bool(absent([edit.blob or ""])))[0]
    return {*awaited, *(edit.blob for edit in earlier if edit.blob)}


def give_up(
    history: History, author: Author, nowhere: Set[str], texts: Collection[bytes]
) -> set[str]:
    """Go on without these blobs. Returns those that some note needs first, to go back to.

    `texts` are being erased, so a version that comes back must not bring them.
    """
    erasures, needed = history.erasures, set[str]()
    edits = history.versions.with_blobs(nowhere)
    heads = list(filter(history.heads.has, edits))
    past = [e.ref for e in edits if e not in heads and not history.versions.is_lost(e.id)]

    def is_gone(edit: Edit) -> bool:
        return edit.blob in nowhere or erasures.is_whole(edit.blob or "")

    with history.objects.all_or_nothing(), history.index.transaction():
        for start in range(0, len(past), limits.COMMIT_CHANGES):
            some = tuple(past[start : start + limits.COMMIT_CHANGES])
            author.sign("Give up on lost versions", lost=some)
        groups, blobs = [], dict[str, bytes]()
        for head in heads:
            try:
                change = _going_back(history, author, head, _behind(history, [head], is_gone)[1])
            except MissingBytesError as error:
                needed.update(error.blobs)
                continue
            if texts and change.blob:
                data = without(history.objects.read(change.blob), texts)
                change = replace(change, blob=(blob := object_id("blob", data)), size=len(data))
                blobs[blob] = data
            groups.append([change])
        for group in groups:  # two heads may have one path, which a commit changes only once
            author.commit([group], {b: blobs[b] for b in [group[0].blob] if b in blobs})
    return needed


def _behind(
    history: History, heads: Iterable[Edit], is_gone: Callable[[Edit], bool]
) -> tuple[list[Edit], list[Edit]]:
    """The versions that are gone behind these, and the newest ones behind those."""

    def sources(edit: Edit) -> list[Edit]:
        return history.versions.get(edit.sources)

    waiting = [source for head in heads for source in sources(head)]
    gone, kept = dict[int, Edit](), dict[int, Edit]()
    while waiting:
        if not is_gone(edit := waiting.pop()):
            kept[edit.id] = edit
        elif edit.id not in gone:
            gone[edit.id] = edit
            waiting += sources(edit)
    return list(gone.values()), newest(list(kept.values()), sources)


def _going_back(history: History, author: Author, head: Edit, earlier: list[Edit]) -> Change:
    """The edit that ends a head. With no earlier version, it deletes the file."""
    if not earlier:
        return replace(author.change(head.as_note, None, cause="lost"), replaces=(head.ref,))
    history.objects.require(edit.blob for edit in earlier if edit.blob)
    blob, size, _ = history.merges.merge(head.path, earlier)
    base = Note(head.path, heads=tuple(edit.id for edit in earlier), conflicts=head.conflicts)
    change = author.change(base, blob, size, max(edit.saved for edit in earlier), "lost")
    return replace(change, replaces=(head.ref,))
