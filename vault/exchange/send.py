"""Chooses what to send to a peer, and in which form."""

from collections.abc import Sequence

import msgspec

from protocol import limits
from protocol.commits import Commit, read_commit
from vault.history.commits import History
from vault.history.graph import Indexed
from vault.store.staging import SMALL_BATCH

_INLINE_COMMITS = 200
_ATTACHMENT_ROUND = 32 * limits.MIB  # so that a broken transfer loses little


class Bundle(msgspec.Struct, frozen=True):
    """Small enough for one message. The receiver builds the trees itself."""

    commits: list[bytes]
    blobs: list[bytes]


class PackOrder(msgspec.Struct, frozen=True):
    tips: list[str]
    had: list[str]
    size: int  # before deltas
    has_attachments: bool


def bundle(history: History, commits: Sequence[Commit]) -> Bundle | None:
    """These commits with their new blobs, or None if that is too much for one message."""
    sizes: dict[str, int] = {}
    for commit in commits:
        for change in commit.record.changes:
            if change.blob and not _came_earlier(history, change.blob, commit):
                sizes[change.blob] = change.size
    if sum(sizes.values()) + sum(len(commit.raw) for commit in commits) > SMALL_BATCH:
        return None
    blobs = history.objects.read_many(list(sizes))
    return Bundle([commit.raw for commit in commits], list(blobs.values()))


def _came_earlier(history: History, blob: str, commit: Commit) -> bool:
    """Whether an earlier commit brought this blob, as for a renamed or restored file."""
    if not (first := history.versions.first_seq_with(blob)):
        return False
    earlier = history.graph.at(first)
    this = earlier if earlier.id == commit.id else history.graph.find(commit.id)
    return bool(this and first < this.seq and this.heavy >= earlier.heavy)


def answer(history: History, landmarks: Sequence[str], heavy: bool) -> Bundle | PackOrder:
    """What a peer with these landmarks lacks, among the notes or among the attachments."""
    had = [entry for commit in landmarks if (entry := history.graph.find(commit))]
    tips = [tip for tip in history.graph.tips() if heavy or not tip.heavy]
    missing = history.graph.missing(tips, had)
    if heavy:
        missing = _first_round(missing)
    size = sum(entry.size for entry in missing)
    if size <= SMALL_BATCH and len(missing) <= _INLINE_COMMITS:
        raws = history.objects.read_many([entry.id for entry in missing])
        if small := bundle(history, [read_commit(raws[entry.id]) for entry in missing]):
            return small
    followed = {parent for entry in missing for parent in entry.parents}
    ends = [entry.id for entry in missing if entry.seq not in followed]
    return PackOrder(ends, [entry.id for entry in had], size, heavy)


def _first_round(missing: list[Indexed]) -> list[Indexed]:
    size = 0
    for count, entry in enumerate(missing, 1):
        size += entry.size
        if size >= _ATTACHMENT_ROUND and entry.node and entry.heavy:
            return missing[:count]
    return missing
