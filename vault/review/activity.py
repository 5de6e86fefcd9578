"""What each member did lately, drawn from history, with a run of saves to one note as one entry."""

import heapq
from dataclasses import dataclass
from functools import lru_cache, partial

import msgspec

from protocol.commits import SECOND
from vault.history.commits import History
from vault.history.graph import Indexed
from vault.history.log import Logged, describe

_COMMITS_READ, _RUNS_KEPT, _DESCRIPTIONS_KEPT = 20_000, 2000, 256
_PAUSE = 30 * 60 * SECOND  # a longer one ends a run
_LISTED_APART = 50  # the files of a larger commit make one entry


class Entry(msgspec.Struct, omit_defaults=True):
    node: str
    action: str  # of the first save
    path: str
    commit: str  # the last
    time: float
    began: float
    saves: int
    more: int = 0  # further files of the same commit
    renamed_from: str | None = None


@dataclass(slots=True)
class _Run:
    path: str | None  # None for the whole of a large commit
    first: Indexed
    last: Indexed
    began: int
    ended: int
    saves: int = 1


class Activity:
    """Reads each commit once, so a page that asks at every save costs the vault little."""

    def __init__(self, history: History) -> None:
        self._history, self._read_up_to = history, 0
        self._described = lru_cache(_DESCRIPTIONS_KEPT)(partial(describe, history))
        self._runs: list[_Run] = []
        self._open: dict[tuple[str | None, str | None], _Run] = {}  # by node and path
        self._last_commit_at: dict[str | None, int] = {}  # by node

    def latest(self, limit: int) -> list[Entry]:
        """The newest first, by when they were saved and not by when they came."""
        self._catch_up()
        entries: list[Entry] = []
        for run in sorted(self._runs, key=_age):
            if len(entries) == limit:
                break
            if entry := _entry(run, self._described(run.first)):
                entries.append(entry)
        return entries

    def _catch_up(self) -> None:
        graph = self._history.graph
        last = graph.last_seq()
        for seq in range(max(self._read_up_to, last - _COMMITS_READ) + 1, last + 1):
            self._add(graph.at(seq))
        self._read_up_to = last
        if len(self._runs) > 2 * _RUNS_KEPT:
            self._runs = heapq.nsmallest(_RUNS_KEPT, self._runs, key=_age)
            kept = set(map(id, self._runs))
            self._open = {key: run for key, run in self._open.items() if id(run) in kept}

    def _add(self, commit: Indexed) -> None:
        before = self._last_commit_at.get(commit.node, commit.time)
        self._last_commit_at[commit.node] = commit.time
        if commit.edit_count > _LISTED_APART:
            self._runs.append(_Run(None, commit, commit, commit.time, commit.time))
            return
        for edit in self._history.versions.get(commit.edits):
            is_save = edit.blob is not None and edit.cause == "save"
            # A save made while its node was off is older than its commit. An earlier date than
            # that node's last commit came with a copied or renamed file.
            time = edit.saved if before < edit.saved < commit.time else commit.time
            run = self._open.pop((commit.node, edit.path), None)
            if run and is_save and abs(time - run.ended) <= _PAUSE:
                run.last, run.ended, run.saves = commit, time, run.saves + 1
            else:
                self._runs.append(run := _Run(edit.path, commit, commit, time, time))
            if is_save:
                self._open[commit.node, edit.path] = run


def _age(run: _Run) -> tuple[int, int]:
    return -run.ended, -run.last.seq


def _entry(run: _Run, first: Logged) -> Entry | None:
    """None for the path that a renamed note left, as its new path has the entry."""
    if not (change := next((c for c in first.changes if run.path in (None, c.path)), None)):
        return None
    return Entry(
        node=first.node,
        action=change.action,
        path=change.path,
        commit=run.last.id,
        time=run.ended / SECOND,
        began=run.began / SECOND,
        saves=run.saves,
        more=0 if run.path else first.changed - 1,
        renamed_from=change.renamed_from,
    )
