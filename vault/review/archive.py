"""History as a person reads it. Nothing here writes, so a stopped node's can be read too."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from protocol.commits import SECOND
from protocol.errors import LoremeshError
from protocol.paths import is_within
from vault.folder.holds import Hold
from vault.folder.records import Files
from vault.history import log
from vault.history.commits import History
from vault.history.edits import Edit, Note
from vault.history.lineage import Lineage, lineage_at, lineage_of, merges_in
from vault.history.log import Logged
from vault.history.moments import BEFORE, Moment, edits_at, find_commit, version_at
from vault.history.recall import Recalled, recall
from vault.review import conflicts, restore, search, undo
from vault.review.changes import Changed, Difference, changed, difference
from vault.review.conflicts import Listed, Review
from vault.review.plan import Proposal, propose
from vault.review.presence import Presence, presence
from vault.review.resolve import Keep
from vault.store.missing import MissingBytesError


class Log(msgspec.Struct):
    commits: list[Logged]
    merged: list[Logged] = []  # a note's merged texts, among those commits
    renamed_to: str | None = None
    earlier: str | None = None  # the last commit to another note that had this path


class Diff(msgspec.Struct):
    commit: str
    node: str
    time: float
    changed: int
    changes: list[Changed]


class Versions(msgspec.Struct):
    path: str  # the note's name now, or its last
    presence: Presence
    versions: list[Logged]
    total: int
    chosen: str
    change: Changed
    is_current: bool
    effect: Difference | None  # of restoring the chosen version
    earlier: str | None


class Archive:
    def __init__(
        self, history: History, root: Path, files: Files, holds: Callable[[], Mapping[str, Hold]]
    ) -> None:
        self._history, self._root, self._files, self._holds = history, root, files, holds

    def log(self, path: str, limit: int, since: Moment | None, paths: int) -> Log:
        history = self._history
        commits = log.log(history, path, limit, since, paths)
        if not path or log.is_folder(history, path):
            return Log(commits)
        lineage, listed = lineage_at(history, path), {entry.commit for entry in commits}
        forks = [e for e in merges_in(history, lineage) if max(e, key=_arrival).commit in listed]
        merged = [log.describe_version(history, edits) for edits in forks]
        merged.sort(key=lambda entry: entry.time, reverse=True)
        now = lineage.path(path)
        return Log(commits, merged, now if now != path else None, self._earlier(lineage, path))

    def versions(self, path: str, at: str | None, limit: int, context: int) -> Versions | None:
        """A note's versions, down to the one named at least. None for a folder."""
        history = self._history
        named = edits_at(history, path, at) if at else []
        if not named and log.is_folder(history, path):
            return None
        lineage = lineage_of(history, named) if named else lineage_at(history, path)
        if not lineage.edits:
            raise LoremeshError(f"{path} is not in the vault's history.")
        if at and not named:
            raise LoremeshError(f"{path} has no version {at}. See: loremesh log")
        every = log.versions_of(history, lineage)
        if len(named) == 1 and named[0].moved:  # a rename, by the name that it left
            named = [e for e in lineage.edits if e.commit == named[0].commit and not e.moved]
        newest = next((edits for edits in every if edits[0].blob), every[0])
        chosen = named or newest
        names = list(map(log.name_of, every))
        place = names.index(log.name_of(chosen)) if log.name_of(chosen) in names else 0
        now = history.notes.get(lineage.path(path)) if lineage.places else Note(lineage.path(path))
        [change] = changed(history, [chosen], context)
        version, effect = Note(""), None
        with suppress(MissingBytesError):  # a version that cannot be read may still be restored
            if (version := recall(history, change.path, chosen)).blob:
                effect = Difference(version.size, now.size if now.blob else None)
                effect = difference(history, now, version, 0)
        shown = [log.describe_version(history, edits) for edits in every[: max(limit, place + 5)]]
        return Versions(
            path=now.path,
            presence=self._presence(now),
            versions=shown,
            total=len(every),
            chosen=log.name_of(chosen),
            change=change,
            is_current=bool(now.blob) and version.blob == now.blob,
            effect=effect and msgspec.structs.replace(effect, rows=effect.rows and []),
            earlier=self._earlier(lineage, path),
        )

    def _earlier(self, lineage: Lineage, path: str) -> str | None:
        first = next((edit for edit in lineage.edits if edit.path == path), None)
        other = first and self._history.versions.last_before(first)
        if other and not other.blob:
            other = next(iter(self._history.versions.get(other.sources)), None)
        return other.commit if other and other.origin not in lineage.origins else None

    def diff(self, path: str, at: Moment | None, limit: int, context: int | None) -> Diff:
        """What a commit changed at or below a path. By default, the last commit to change it."""
        history = self._history
        if at is None and not (at := next((e.commit for e in log.log(history, path, 1)), None)):
            raise LoremeshError("No edits yet. Save a note in the vault.")
        if not isinstance(at, str) or at.endswith(BEFORE):
            raise LoremeshError("Name one commit, such as --at 3f9c2ab. See: loremesh log")
        if path and (named := edits_at(history, path, at))[1:]:
            entry = log.describe_version(history, named)
            return Diff(entry.commit, entry.node, entry.time, 1, changed(history, [named], context))
        commit = find_commit(history, at)
        edits = [edit for edit in history.versions.get(commit.edits) if not edit.moved]
        if path:
            edits = [edit for edit in edits if self._concerns(edit, path)] or named
        if not edits:
            raise LoremeshError(f"{at} did not change {path or 'any note'}. See: loremesh log")
        edits.sort(key=lambda edit: edit.path)
        changes = changed(history, [[edit] for edit in edits[:limit]], context)
        return Diff(commit.id, commit.node or "", commit.time / SECOND, len(edits), changes)

    def _concerns(self, edit: Edit, path: str) -> bool:
        source = log.change_of(self._history, edit).renamed_from
        return is_within(edit.path, path) or is_within(source or edit.path, path)

    def version_at(self, path: str, moment: Moment | None) -> Recalled | None:
        return version_at(self._history, path, moment)

    def renamed_to(self, path: str) -> str | None:
        places = lineage_at(self._history, path).places
        return places[0] if places and path not in places else None

    def stream(self, version: Recalled) -> Iterator[bytes]:
        if version.data is not None:
            return iter([version.data])
        return iter(self._history.objects.stream(version.blob or ""))

    def by_name(self, query: str, limit: int) -> search.Names:
        return search.by_name(self._history, query, limit)

    def by_text(self, query: str, paths: Sequence[str]) -> tuple[list[search.Found], int]:
        return search.by_text(self._history, query, paths)

    def conflicts(self, path: str | None, detailed: int) -> list[Listed]:
        return conflicts.conflicts(self._history, path, detailed, self._is_here)

    def review(self, path: str, asked: Keep, context: int | None) -> Review:
        return conflicts.review(self._history, path, asked, context, self._is_here)

    def restoring(self, path: str, moment: Moment, to: str | None = None) -> Proposal:
        return propose(self._history, restore.going_back(self._history, path, moment, to))

    def undoing(self, commit: str, path: str) -> Proposal:
        found = find_commit(self._history, commit)
        return propose(self._history, *undo.undoing(self._history, found, path))

    def _presence(self, note: Note) -> Presence:
        return presence(note, self._root, self._files, self._holds())

    def _is_here(self, note: Note) -> bool:
        return self._presence(note) == "here"


def _arrival(edit: Edit) -> int:
    return edit.id
