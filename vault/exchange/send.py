"""Chooses the commits to send to a peer, and bundles them with their small blobs."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence

import msgspec

from protocol import limits
from protocol.commits import read_commit
from vault.history.commits import History
from vault.history.graph import Indexed

_BUNDLE_COMMITS = 200  # the receiver builds each one's trees, and keeps them in memory

Plan = deque[int]  # the commits still to be sent to a peer, parents first
Sendable = Callable[[Collection[str]], set[str]]  # picks the blobs that no erasure keeps back


class Bundle(msgspec.Struct, frozen=True):
    """One message's worth. The receiver builds the trees itself, and fetches any other blobs."""

    commits: list[bytes]
    blobs: list[bytes]
    has_more: bool = False


def plan(history: History, landmarks: Sequence[str], erasures: Sequence[str]) -> Plan:
    """What a peer with these landmarks and last erasures lacks.

    No bytes may go to it before this node has heard of those. So nothing goes until then, unless it
    lacks an erasure too: one of the two must then send commits alone.
    """
    had = [entry for commit in landmarks if (entry := history.graph.find(commit))]
    lacked = deque(entry.seq for entry in history.graph.missing(history.graph.tips(), had))
    if all(map(history.graph.seq_of, erasures)) or any(map(history.erasures.count_at, lacked)):
        return lacked
    return deque()


def plan_of(history: History, commits: Iterable[str]) -> Plan:
    return deque(filter(None, map(history.graph.seq_of, commits)))


def next_bundle(history: History, plan: Plan, sendable: Sendable) -> Bundle:
    """Take commits off a plan while they fit, and at least one, with the blobs that fit."""
    commits: list[bytes] = []
    blobs: dict[str, None] = {}
    room = limits.BUNDLE_BYTES
    while plan and len(commits) < _BUNDLE_COMMITS:
        entry = history.graph.at(plan[0])
        raw = history.objects.read(entry.id)
        sizes = _new_blobs(history, entry, raw)
        if commits and len(raw) + sum(sizes.values()) > room:
            break
        plan.popleft()
        commits.append(raw)
        room -= len(raw)
        for blob, size in sizes.items():
            if size <= room and blob not in blobs:
                blobs[blob], room = None, room - size
    here = list(sendable(blobs.keys() - history.objects.absent(blobs)))
    return Bundle(commits, list(history.objects.read_many(here).values()), bool(plan))


def _new_blobs(history: History, entry: Indexed, raw: bytes) -> dict[str, int]:
    """A commit's small blobs, but for those that an earlier one brought, as for a rename."""
    if entry.node:
        named = {edit.blob: edit.size for edit in history.versions.get(entry.edits)}
    else:  # only its own author need have made a merge's blobs
        named = {change.blob: change.size for change in read_commit(raw).record.changes}
    small = {blob: size for blob, size in named.items() if blob and size <= limits.SMALL_BYTES}
    earlier = history.versions.named_before(small, entry.seq)
    return {blob: size for blob, size in small.items() if blob not in earlier}
