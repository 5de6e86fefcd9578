"""Chooses the large versions that this node can do without, and frees them."""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from protocol import limits
from protocol.commits import SECOND
from vault.folder.records import Files
from vault.forget.choose import standing
from vault.history.commits import History
from vault.history.edits import Edit, sources
from vault.store.git import Store
from vault.store.large import CHUNK, DAMAGED, UNFINISHED
from vault.store.sweep import recipes, sweep

_UNCOMMITTED_SECONDS = 3600  # a blob that no commit names may be about to get one

# For each other member that can write, commits that it is known to have, or None to go by its last.
Positions = Mapping[str, Sequence[str] | None]


class Pruning(NamedTuple):
    versions: list[Edit]  # one for each blob that goes
    recipes: set[str]  # theirs, and those that are left over from merges and transfers
    unwanted: dict[str, int]  # the size of each blob that is not to be fetched from now on
    kept_for_merges: int  # old enough, but a member may still build on them


def plan(history: History, files: Files, before: float, positions: Positions) -> Pruning:
    """What can go of the versions that were replaced or deleted before a time."""
    edits, large = list(history.versions.all()), history.objects.store.large
    times = {commit.id: commit.time for commit in history.graph.all()}
    ended = {
        earlier
        for edit in edits
        if times[edit.commit] < before * SECOND
        for earlier in edit.parents + edit.replaced
    }
    kept = {edit.blob for edit in edits if edit.id not in ended} | set(standing(history))
    kept.update(file.note.blob for file in files.under(""))
    old = {
        e.blob: e for e in edits if e.blob and e.blob not in kept and e.size > limits.SMALL_BYTES
    }
    needed = old.keys() & set(_needed_for_merges(history, files, edits, old, positions))
    going = {blob: edit for blob, edit in old.items() if blob not in needed}
    absent, named = history.objects.absent(going), {edit.blob for edit in edits}
    names, unwanted = set(going), {blob: edit.size for blob, edit in going.items()}
    for name in recipes(large):
        blob, suffix = os.path.splitext(name)
        if suffix in (UNFINISHED, DAMAGED):
            names.update([name] if blob in going or large.has(blob) else [])
        elif blob not in named and blob not in kept:
            is_merged, made = history.merges.made(blob), (large.folder / name).stat().st_mtime
            if made < (before if is_merged else time.time() - _UNCOMMITTED_SECONDS):
                names.add(name)
                unwanted |= {blob: 0} if is_merged else {}
    versions = [edit for blob, edit in going.items() if blob not in absent]
    return Pruning(versions, names, unwanted, len(needed - history.objects.absent(needed)))


def of(history: History, files: Files, blobs: Collection[str]) -> Pruning:
    """What can go of these blobs: large ones that are not in use."""
    edits = history.versions.with_blobs(set(blobs) - history.objects.absent(blobs))
    kept = {*standing(history), *(edit.blob for edit in edits if history.heads.has(edit))}
    going = {
        edit.blob: edit.size
        for edit in edits
        if edit.blob and edit.size > limits.SMALL_BYTES
        if edit.blob not in kept and not files.with_blob(edit.blob)
    }
    return Pruning([], set(going), going, 0)


def _needed_for_merges(
    history: History,
    files: Files,
    edits: Sequence[Edit],
    old: Mapping[str, Edit],
    positions: Positions,
) -> Iterator[str | None]:
    """Every version since the trunk of each fork that there is, or that a member may yet make."""
    by_origin = defaultdict(list)
    for edit in edits:
        by_origin[edit.origin].append(edit)
    unseen = [_unseen_by(history, node, tips) for node, tips in positions.items()]
    absent = history.objects.absent(old)
    on_disk = {head for file in files.under("") for head in file.note.heads}  # held ones lag
    texts = {
        edit.origin
        for edit in {e.origin: e for blob, e in old.items() if blob not in absent}.values()
        if b"\0" not in next(history.objects.stream(edit.blob or ""), b"")[:CHUNK]
    }
    for origin in {edit.origin for edit in old.values()}:
        versions = by_origin[origin]
        views = [
            _heads(versions, commits) for commits in [(), *(unseen if origin in texts else ())]
        ]
        if lagging := [edit for edit in versions if edit.id in on_disk and origin in texts]:
            views.append(lagging)
        bases = sources(list({edit.id: edit for view in views for edit in view}.values()))
        if origin in texts and not all(views):  # a member may have any of them, or none
            yield from (edit.blob for edit in versions)
        elif bases[1:]:
            trunk = history.merges.trunk(bases)
            oldest = history.versions.get([trunk])[0].order if trunk else None
            yield from (edit.blob for edit in versions if not oldest or edit.order >= oldest)
        else:
            yield from (edit.blob for edit in bases)


def _unseen_by(history: History, node: str, tips: Sequence[str] | None) -> set[str]:
    graph = history.graph
    had = [*filter(None, map(graph.find, tips or ())), *filter(None, [graph.last_by(node)])]
    return {commit.id for commit in graph.missing(graph.tips(), had)}


def _heads(versions: Sequence[Edit], unseen: Collection[str]) -> list[Edit]:
    """A note's heads, to one who has not seen these commits."""
    seen = [edit for edit in versions if edit.commit not in unseen]
    followed = {earlier for edit in seen for earlier in edit.parents + edit.replaced}
    return [edit for edit in seen if edit.id not in followed]


def drop(history: History, pruning: Pruning) -> None:
    """Make the blobs absent. A crash before `free` is done leaves only bytes for the next."""
    large = history.objects.store.large
    with history.index.transaction():
        history.objects.missing.give_up(pruning.unwanted)
    history.index.flush()
    with large.lock:  # so that no writer takes one as its source meanwhile
        for name in pruning.recipes:
            (large.folder / name).unlink(missing_ok=True)
    history.merges.forget()


def free(store: Store, pruning: Pruning) -> None:
    """Free the room of dropped blobs. Call it off the vault's thread."""
    sweep(store.large, store.room())
    # An upgrade that lacked room has left some in git.
    store.drop({blob for blob, _ in store.blobs() if blob in pruning.unwanted})
