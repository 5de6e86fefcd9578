"""Lists what other nodes saved, by when it arrived here.

A node that was apart delivers old saves late, so their own times cannot say what is new.
"""

from collections.abc import Iterator
from itertools import chain, islice

import msgspec

from protocol.commits import SECOND
from protocol.obsidian import is_setting
from vault.history.commits import History
from vault.history.graph import Indexed
from vault.history.moments import Moment, find_commit

_OLD_IN_A_ROW = 2000  # commits from before a time, after which none since then is looked for


class Content(msgspec.Struct, frozen=True):
    path: str
    blob: str | None  # None if it is deleted
    size: int


class Arrival(msgspec.Struct, frozen=True):
    """Another node's save of one note."""

    commit: str
    node: str
    time: float
    note: str  # the same through its renames
    saved: Content
    before: list[Content]  # what it was made from


class Arrivals(msgspec.Struct):
    saves: list[Arrival]  # in order of arrival
    left_out: int
    last: str  # the last commit to have arrived, from any node


def arrivals(history: History, after: Moment, but: str, limit: int) -> Arrivals:
    """The saves that arrived after a commit or were made after a time, but for one node's.

    Past the limit it leaves out the largest commits, which are imports, and then the oldest.
    """
    commits = [c for c in _commits_after(history, after) if c.node not in (None, but)]
    commits.sort(key=lambda commit: (commit.edit_count, -commit.seq))
    chosen = sorted(islice(chain.from_iterable(commit.edits for commit in commits), limit))
    edits = history.versions.get(chosen)
    times = {commit.id: commit.time / SECOND for commit in commits}
    wanted = {parent for edit in edits for parent in edit.parents}
    parents = {e.id: Content(e.path, e.blob, e.size) for e in history.versions.get(wanted)}
    saves = [
        Arrival(
            commit=edit.commit,
            node=edit.node,
            time=times[edit.commit],
            note=edit.origin,
            saved=Content(edit.path, edit.blob, edit.size),
            before=[parents[parent] for parent in edit.parents if parents[parent].blob],
        )
        for edit in edits
        if edit.cause != "upgrade"  # which only restates a note
        and not is_setting(edit.path)
    ]
    last = history.graph.last_seq()
    left_out = sum(commit.edit_count for commit in commits) - len(edits)
    return Arrivals(saves, left_out, history.graph.at(last).id if last else "")


def _commits_after(history: History, after: Moment) -> Iterator[Indexed]:
    """The commits after a moment, the last to arrive first."""
    start = find_commit(history, after).seq if isinstance(after, str) else 0
    old_in_a_row = 0
    for seq in range(history.graph.last_seq(), start, -1):
        commit = history.graph.at(seq)
        if isinstance(after, str) or commit.time >= after * SECOND:
            old_in_a_row = 0
            yield commit
        elif (old_in_a_row := old_in_a_row + 1) > _OLD_IN_A_ROW:
            return
