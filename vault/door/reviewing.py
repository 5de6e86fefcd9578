"""The methods by which a person reads history, resolves, restores and releases."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from protocol.paths import normal
from vault.door.frame import Frame
from vault.folder.holds import ACCIDENTS, Hold
from vault.history import log
from vault.history.arrivals import Arrivals, arrivals
from vault.history.backlog import Backlog, Version, backlog, versions_in
from vault.history.edits import Edit, Note
from vault.history.log import Logged
from vault.history.moments import Moment
from vault.history.recall import Recalled, keep
from vault.parts import Parts
from vault.review import plan, release, resolve, restore
from vault.review.activity import Activity, Entry
from vault.review.archive import Archive
from vault.review.conflicts import Listed
from vault.review.plan import Outcome, Proposal
from vault.review.resolve import Choice, Keep
from vault.review.unwritten import unwritten


class Reviewing(Frame):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.archive = Archive(parts.history, self.root, parts.files, lambda: parts.states.holds)
        self._activity = Activity(self._history)

    def count_files(self) -> int:
        return self._parts.files.count()

    def paths(self) -> list[tuple[str, bool]]:
        """Every path in history, in order, with whether it is deleted."""
        return self._history.notes.paths()

    def log(self, path: str, limit: int) -> list[Logged]:
        return log.log(self._history, path, limit)

    def activity(self, limit: int) -> list[Entry]:
        return self._activity.latest(limit)

    def describe(self, commits: Iterable[str]) -> list[Logged]:
        """What each of these commits did, leaving out merges."""
        found = filter(None, map(self._history.graph.find, commits))
        return [log.describe(self._history, commit) for commit in found if commit.node]

    def saves(self, after: Moment, *, but: str, limit: int) -> Arrivals:
        """What nodes other than `but` saved after a commit's arrival, or after a time."""
        return arrivals(self._history, after, but, limit)

    def version_at(self, path: str, moment: Moment | None) -> Note | None:
        version = self.archive.version_at(path, moment)
        return version and self.stored(version)

    def stored(self, version: Recalled) -> Note:
        """A version whose blob can be read, which a merge that nobody saved on may not be."""
        with self._parts.index.transaction():
            keep(self._history, version)
        self._history.objects.require(filter(None, [version.blob]))
        return version

    def backlog(self, holds: Iterable[str]) -> Backlog:
        return backlog(self._history, holds)

    def versions_in(self, commits: Sequence[str]) -> list[list[Version]]:
        return versions_in(self._history, commits)

    def read(self, blob: str) -> bytes:
        """The bytes of a version that fits in memory."""
        return self._history.objects.read(blob)

    def stream(self, blob: str) -> Iterator[bytes]:
        """The bytes of any version, in chunks that any thread may read."""
        return iter(self._history.objects.stream(blob))

    # Changing things

    def conflicts(self, path: str | None, detailed: int) -> list[Listed]:
        return self.archive.conflicts(path, detailed)

    def resolve(
        self,
        path: str,
        pick: Callable[[list[Edit]], Edit | None] | None,
        whole: bool = False,
        choices: Sequence[Choice] | None = None,
        seen: str | None = None,
    ) -> Outcome:
        asked = Keep(pick, whole, choices, seen)
        return resolve.resolve(self._history, self._parts.author, path, asked)

    def paths_in_conflict(self) -> list[str]:
        return [note.path for note in self._history.notes.in_conflict()]

    def holds(self) -> dict[str, Hold]:
        return dict(self._parts.states.holds)

    def unwritten(self) -> list[str]:
        """The files that differ from history because this disk refuses them."""
        return unwritten(self._parts.states.holds, self._history.notes, self._parts.files)

    def list_held(self) -> release.Listing:
        return release.listing(self._parts.states.holds, self._parts.files, self.root)

    def release(self, path: str | None, shown: str | None = None) -> list[str]:
        """Let out the held files that were `shown` under an id, or one, or else every accident."""
        states = self._parts.states
        released = release.chosen(states.holds, self.root, path, shown)
        has_accidents = any(states.held_as(spelling) in ACCIDENTS for spelling in released)
        with self._changing_holds():
            release.release(states, released)
        if has_accidents:
            self._reviewed_accidents()
        self.hint(released)
        self._parts.late_writes.look_soon()
        return list(map(release.legible, released))

    def undo_held(self, shown: str) -> list[str]:
        """Put the files that were `shown` under an id back as the mesh has them."""
        parts = self._parts
        undone = release.chosen(parts.states.holds, self.root, None, shown)
        release.require_undoable(parts.states.holds, undone)
        with self._changing_holds():
            restore.undo(self._history, parts.states, parts.files, undone)
        restore.set_aside(self.root, [s for s in undone if s in parts.states.holds])
        self._reviewed_accidents()
        self.hint(undone)
        return list(map(release.legible, undone))

    def _reviewed_accidents(self) -> None:
        """Stop counting earlier changes, unless some are still held and may be going on."""
        if not self._parts.states.all_held_as("mass"):
            self._parts.destructive.start_anew()

    def restore(self, path: str, moment: Moment | None) -> list[str]:
        """Bring back a note, a folder or the vault. With no moment, only undo held accidents."""
        proposal = Proposal({}, []) if moment is None else self.archive.restoring(path, moment)
        return self.carry_out(proposal, path).restored

    def carry_out(self, proposal: Proposal, top: str | None) -> Outcome:
        """Commit a restore or an undo, and undo the held accidents below `top`."""
        parts, history, undone = self._parts, self._history, []
        restore.refuse_if_held(parts.states, {top or "", *proposal.paths})
        plan.require_bytes(history, proposal.plan, proposal.steps)
        with self._changing_holds():
            if top is not None:
                undone = restore.undo_accidents(history, parts.states, parts.files, top)
            changes = plan.changes(history, parts.author, proposal.plan, "restore")
            commit = plan.commit(history, parts.author, changes)
        parts.destructive.start_anew()
        restore.set_aside(self.root, [s for s in undone if s in parts.states.holds])
        self.hint(undone)
        restored = sorted({*map(normal, undone), *proposal.paths})
        return Outcome(restored, proposal.steps, commit, proposal.left)

    @contextmanager
    def _changing_holds(self) -> Iterator[None]:
        """Run a transaction outside a step. If it fails, the states go back with it."""
        states = self._parts.states
        try:
            with self._parts.index.transaction():
                yield
        except BaseException:
            states.reload()
            self._needs_recovery = True
            raise
        self.hint(states.all_held_as("unsyncable"))  # some wait for a held deletion
