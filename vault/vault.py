"""One vault, as the node sees it. Its methods run on one thread, unless they say otherwise.

`Vault.step` is the way of a save: `folder` finds the change, `capture` commits it to `history`, and
`exchange` sends it. On the peer `take_bundle` adds it to `history`, and the next step has `apply`
write it. A step commits what changed here before it writes what peers sent. The methods that are
no part of a step are in `door`.
"""

import time
from collections.abc import Callable

from protocol.obsidian import SETTINGS_FOLDER
from protocol.signing import Identity
from vault.apply.case import adopt_files
from vault.binding import Places
from vault.door.exchanging import Announce, Exchanging
from vault.door.reviewing import Reviewing
from vault.door.storing import Storing
from vault.exchange.blobs import Incoming, Wanted, weight
from vault.exchange.receive import Bundles
from vault.exchange.send import Bundle, Plan
from vault.exchange.wanted import Round, Terms
from vault.folder.states import Displaced
from vault.folder.tree import IN_MEMORY, SET_ASIDE
from vault.forget.eraser import Erasure, Scrub
from vault.forget.prune import Pruning
from vault.forget.search import Search, find_all, spellings
from vault.guards.copies import PrivateTexts
from vault.history.arrivals import Arrival, Arrivals, Content
from vault.history.backlog import Backlog, Save, Version
from vault.history.commits import IncompleteError
from vault.history.edits import Edit, Note
from vault.history.graph import Indexed
from vault.history.log import Logged
from vault.history.moments import BEFORE, MERGED, Moment
from vault.history.recall import Recalled
from vault.merge import Unmergeable
from vault.parts import Parts
from vault.review.archive import Archive, Diff, Log, Versions
from vault.review.changes import Changed
from vault.review.conflicts import Review
from vault.review.plan import Proposal
from vault.review.resolve import Keep
from vault.review.search import Names
from vault.review.stopped import IndexInUseError, stopped_archive
from vault.review.summary import Summary
from vault.store.failures import GitUnableError, StoreError
from vault.store.missing import MissingBytesError, Need
from vault.upgrade import upgrade

# All that the node needs to name, so that it imports none of the parts.
__all__ = [
    "BEFORE",
    "IN_MEMORY",
    "MERGED",
    "SET_ASIDE",
    "Announce",
    "Archive",
    "Arrival",
    "Arrivals",
    "Backlog",
    "Bundle",
    "Bundles",
    "Changed",
    "Content",
    "Diff",
    "Edit",
    "Erasure",
    "GitUnableError",
    "Incoming",
    "IncompleteError",
    "IndexInUseError",
    "Indexed",
    "Keep",
    "Log",
    "Logged",
    "MissingBytesError",
    "Moment",
    "Names",
    "Note",
    "Plan",
    "Proposal",
    "Pruning",
    "Recalled",
    "Review",
    "Round",
    "Save",
    "Search",
    "StoreError",
    "Summary",
    "Terms",
    "Unmergeable",
    "Vault",
    "Version",
    "Versions",
    "Wanted",
    "find_all",
    "spellings",
    "stopped_archive",
    "weight",
]  # fmt: skip
_RETRIED_AT_ONCE = 100


class Vault(Exchanging, Storing, Reviewing):
    def __init__(
        self,
        places: Places,
        identity: Identity,
        name: str,
        private: Callable[[], PrivateTexts] = PrivateTexts,
        clock: Callable[[], int] = time.time_ns,
        *,
        read_only: bool = False,
        obsidian_settings: bool = False,
        scrub: Scrub = lambda texts: None,
    ) -> None:
        super().__init__(Parts(places, identity, name, private, clock, obsidian_settings, scrub))
        self._parts.author.read_only = read_only

    def open(self) -> None:
        """Load history, from the store if the index is new. StoreError if that is damaged."""
        parts, history = self._parts, self._history
        is_new, rebound = not history.graph.last_seq(), parts.store.path / "adopt"
        history.restage_trees()
        with parts.index.transaction():
            main = parts.store.main()
            if main and is_new:
                history.accept(history.stored_commits([main]), lambda node: True, None, Need.NONE)
                parts.preexisting.begin("rebuild")
            upgrade(parts, main if is_new else None)
            history.heads.retry()
            if rebound.exists() and history.graph.last_seq():
                parts.files.forget_all()
                parts.journal.forget_all()
                for spelling, hold in list(parts.states.holds.items()):
                    if not hold.is_lasting:
                        parts.states.clear(spelling)
                parts.preexisting.begin("join")
            parts.restored.open()
            if not parts.scanner.ignore.with_settings:  # what becomes of them now is not seen
                parts.files.forget([file.note.path for file in parts.files.under(SETTINGS_FOLDER)])
            if not parts.index.fact("has_holds"):
                parts.index.set_fact("has_holds", True)
                for spelling, hold in parts.withheld.holds.items():
                    parts.states.hold(spelling, hold)
            if not parts.author.read_only:  # it may have been, in another mesh
                for spelling in parts.states.all_held_as("read-only"):
                    parts.states.clear(spelling)
            for tip in history.graph.tips():
                history.objects.read_many([tip.id, tip.tree])
        for tip in history.graph.tips()[:1]:
            history.trees.warm(tip.tree, history.objects.read_many)
        parts.export.open()
        parts.index.flush()
        rebound.unlink(missing_ok=True)

    def close(self) -> None:
        self._parts.close()

    def rename_node(self, name: str) -> None:
        """Sign later commits under this name. Any thread may call it."""
        self._parts.author.name = name

    def count_changes(self) -> int:
        """A number that grows with each change to history, the files' records or the holds."""
        return self._parts.index.count_changes()

    def summary(self) -> Summary:
        parts, notes = self._parts, self._history.notes
        return Summary(
            path=str(self.root),
            files=notes.count(),
            tree=self.tree(),
            conflicts=notes.count_conflicts(),
            held=len(parts.states.holds),
            pending=parts.capture.count() + parts.applier.count(),
            commits=self._history.graph.last_seq(),
            awaits_peer=self.awaits_peer,
            unmerged={path: fault for path, fault in notes.waiting().items() if fault},
            erasures=self.last_erasures(),
            erased_on=sorted(self.erased_on()) if self.last_erasures() else None,
            awaited=self.count_awaited(),
            ignore_trouble=parts.ignore_file.trouble,
        )

    # Stepping

    def wake_with(self, wake: Callable[[], None]) -> None:
        """Have `wake` called, on another thread, when a large file is ready for the next step."""
        self._parts.large_files.when_done = wake

    def look_everywhere(self) -> None:
        """Have the next steps look at the whole vault, and at each displaced file."""
        self.hint([""])
        self._parts.late_writes.look_soon()

    def retry_held(self) -> None:
        """Try again the files that could not be read or written. No event says when they can."""
        self._parts.applier.retry()
        self.hint(self._parts.states.all_held_as("unreadable", "database")[:_RETRIED_AT_ONCE])

    def require_folder(self) -> None:
        """Raise FolderGoneError unless the folder is the one that was syncing."""
        self._parts.folder.require_marker()

    def step(self, now: float, announce: Announce) -> None:
        """Do one batch of whatever is due. In a node, `announce` is `Replication.announce`."""
        parts = self._parts
        parts.states.advance(now)
        try:
            with parts.folder.opened():
                hints = self._scan()
                parts.late_writes.step()
                parts.capture.step()
                if self._has_notes_to_join():
                    parts.restored.join_repeated_notes()
                parts.folders.commit_removed(hints)
                if now >= parts.applier.waits_until:
                    parts.eraser.step(now)
                self.announce(announce)
                parts.applier.step()
                if parts.applier.due(now) is None:
                    parts.folders.follow_removals()
                parts.index.flush()
                parts.restored.count()
            if parts.states.have_holds_changed:
                parts.withheld.keep_holds(parts.states.holds)
                parts.states.have_holds_changed = False
        except BaseException:
            self.drop_unannounced()
            self._needs_recovery = True
            raise
        if parts.preexisting.mode and not self.awaits_peer and not parts.capture.count():
            parts.preexisting.end_but_for(parts.states.holds)
        self.export_when_due(now)

    def due(self, now: float) -> float | None:
        """When the next step has work to do."""
        parts = self._parts
        if self._hints or self._needs_recovery or self._has_notes_to_join():
            return now
        times = (
            parts.states.next_deadline(),
            parts.ignore_file.steady_at,
            parts.applier.due(now) or (now if parts.folders.is_due() else None),
            parts.export.due(now),
            parts.eraser.due(parts.applier.waits_until),
        )
        return min((at for at in times if at is not None), default=None)

    def is_busy(self, *, with_open_files: bool = True) -> bool:
        """False once all that was seen is committed or held, and all that can be is written."""
        parts = self._parts
        excused = 0 if with_open_files else parts.reader.count_left_open()
        return (
            bool(self._hints)
            or self._needs_recovery
            or self._has_notes_to_join()
            or parts.capture.count() > excused
            or parts.states.any_ripe(Displaced)
            or (with_open_files and parts.ignore_file.steady_at is not None)
            or parts.applier.due(0) is not None
            or parts.folders.is_due()
            or parts.eraser.is_busy(parts.states.now)
        )

    def _has_notes_to_join(self) -> bool:
        parts = self._parts
        return parts.restored.is_due() and not (parts.capture.count() or self.awaits_peer)

    def _scan(self) -> set[str]:
        """Look at what was hinted at, and return that."""
        parts = self._parts
        if self._needs_recovery:
            parts.states.reload()
            parts.unpacker.abandon()
            parts.journal.recover()
            self._needs_recovery = False
            self.hint([""])
        if parts.scanner.reload_ignore():
            self.hint([""])
        while parts.store.large.damaged:
            self.want_again([parts.store.large.damaged.popleft()])
        hints, self._hints = self._hints, {}
        with parts.index.transaction():
            if "" in hints:
                self._history.notes.unblock_all()
                if parts.preexisting.mode and parts.folder.ignores_case:
                    adopt_files(parts.folder, self._history.notes, parts.files)
            spellings = [""] if "" in hints else parts.folder.meant_by(sorted(hints))
            parts.scanner.look(spellings)
            parts.scanner.look_again()
        return set(spellings)
