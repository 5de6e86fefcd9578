"""What a copy of history, such as the mirror, lacks: the commits since those that it holds."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from vault.history.commits import History
from vault.history.graph import Indexed


class Version(NamedTuple):
    path: str
    blob: str | None = None  # None for a deletion
    size: int = 0


class Save(NamedTuple):
    """A node's commit."""

    commit: str
    node: str
    name: str
    time: int
    holds: tuple[str, ...]  # a copy that has come this far holds these, and all before them


class Backlog(NamedTuple):
    saves: list[Save]  # oldest first
    notes: dict[str, Version]  # the vault as it is after them


def backlog(history: History, holds: Iterable[str]) -> Backlog:
    """List the saves that are not among these commits or before them. Unknown ones are ignored.

    Each node's last commit is named beside the tips, so that a node which lacks the tips can
    still tell whether its own edits are there.
    """
    graph = history.graph
    had = sorted(filter(None, map(graph.find, holds)), key=lambda entry: entry.seq)
    tips = {entry.seq: entry.id for entry in had}
    last_by = {entry.node: entry.id for entry in had if entry.node}
    names = {node: graph.name_of(node) for node, _ in graph.keys()}  # noqa: SIM118 (no dict)
    saves = []
    missing = graph.missing(graph.tips(), had)
    for entry in missing:
        tips = {seq: tip for seq, tip in tips.items() if seq not in entry.parents}
        tips[entry.seq] = entry.id
        if entry is missing[-1]:  # some that it had were no tips
            tips = {tip.seq: tip.id for tip in graph.tips()}
        if entry.node:
            last_by[entry.node] = entry.id
            held = tuple(sorted({*tips.values(), *last_by.values()}))
            saves.append(Save(entry.id, entry.node, names[entry.node], entry.time, held))
    notes = history.notes.present()
    return Backlog(saves, {n.path: Version(n.path, n.blob, n.size) for n in notes})


def versions_in(history: History, commits: Sequence[str]) -> list[list[Version]]:
    """What each of these commits saved."""

    def saved(entry: Indexed | None) -> list[Version]:
        edits = history.versions.get(entry.edits if entry else ())
        return [Version(edit.path, edit.blob, edit.size) for edit in edits]

    return [saved(history.graph.find(commit)) for commit in commits]
