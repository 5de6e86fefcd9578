"""One vault, as the node sees it. Its methods run on one thread, unless they say otherwise.

`Vault.step` is the way of a save: `folder` finds the change, `capture` commits it to `history`, and
`exchange` sends it. On the peer `take_bundle` adds it to `history`, and the next step has `apply`
write it. A step commits what changed here before it writes what peers sent.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from protocol import limits
from protocol.commits import Commit
from protocol.obsidian import SETTINGS_FOLDER
from protocol.paths import normal
from protocol.signing import Identity
from protocol.wire import Ask, Part
from vault.apply.case import adopt_files
from vault.binding import Places
from vault.exchange import receive, send, wanted
from vault.exchange.blobs import Incoming, Wanted, outgoing, weight
from vault.exchange.receive import Bundles
from vault.exchange.send import Bundle, Plan
from vault.exchange.wanted import Round, Terms
from vault.folder.holds import ACCIDENTS, Hold
from vault.folder.states import Displaced
from vault.folder.tree import IN_MEMORY
from vault.forget import prune
from vault.forget.eraser import Erasure, Scrub
from vault.forget.prune import Pruning
from vault.forget.search import find_all, spellings
from vault.guards.copies import PrivateTexts
from vault.history import log
from vault.history.arrivals import Arrival, Arrivals, Content, arrivals
from vault.history.backlog import Backlog, Save, Version, backlog, versions_in
from vault.history.commits import IncompleteError
from vault.history.edits import Edit, Note
from vault.history.graph import Indexed
from vault.history.log import Logged
from vault.history.moments import BEFORE, MERGED, Moment
from vault.history.recall import Recalled, keep
from vault.merge import Unmergeable
from vault.parts import Parts
from vault.review import plan, release, resolve, restore
from vault.review.activity import Activity, Entry
from vault.review.archive import Archive, Diff, Log, Versions
from vault.review.changes import Changed
from vault.review.conflicts import Listed, Review
from vault.review.plan import Outcome, Proposal
from vault.review.resolve import Choice, Keep
from vault.review.search import Names
from vault.review.stopped import IndexInUseError, stopped_archive
from vault.review.summary import Summary
from vault.review.unwritten import unwritten
from vault.store.failures import GitUnableError, StoreError
from vault.store.missing import MissingBytesError, Need
from vault.store.sweep import freeable
from vault.upgrade import upgrade

# All that the node needs to name, so that it imports none of the parts.
__all__ = [
    "BEFORE",
    "IN_MEMORY",
    "MERGED",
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
Announce = Callable[[list[Commit]], None]  # given no commits when missing blobs have come
_RETRIED_AT_ONCE = 100
_NEXT_BUNDLE_SECONDS = 2
_SWAMPED_BYTES = 24 * limits.MIB


class Vault:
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
        self._parts = Parts(places, identity, name, private, clock, obsidian_settings, scrub)
        self._parts.author.read_only = read_only
        self._history = self._parts.history
        self.root = places.folder
        parts = self._parts
        self.archive = Archive(parts.history, self.root, parts.files, lambda: parts.states.holds)
        self._hints: dict[str, None] = {}  # a set that keeps its order
        self._needs_recovery = True
        self._announced_stock = 0
        self._activity = Activity(self._history)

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
                    if not hold.blob:
                        parts.states.clear(spelling)
                parts.preexisting.begin("join")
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

    # Stepping

    def hint(self, spellings: Iterable[str]) -> None:
        """Have the next step look at these, as they may have changed; "" is the whole vault."""
        self._hints.update(dict.fromkeys(spellings))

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
        """Do one batch of whatever is due."""
        parts = self._parts
        parts.states.advance(now)
        try:
            with parts.folder.opened():
                hints = self._scan()
                parts.late_writes.step()
                parts.capture.step()
                parts.folders.commit_removed(hints)
                if now >= parts.applier.waits_until:
                    parts.eraser.step(now)
                self.announce(announce)
                parts.applier.step()
                if parts.applier.due(now) is None:
                    parts.folders.follow_removals()
                parts.index.flush()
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
        if self._hints or self._needs_recovery:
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
            or parts.capture.count() > excused
            or parts.states.any_ripe(Displaced)
            or (with_open_files and parts.ignore_file.steady_at is not None)
            or parts.applier.due(0) is not None
            or parts.folders.is_due()
            or parts.eraser.is_busy(parts.states.now)
        )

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
            spellings = [""] if "" in hints else parts.folder.meant_by(hints)
            parts.scanner.look(spellings)
            parts.scanner.look_again()
        return set(spellings)

    # Exchanging history with peers

    def announce(self, announce: Announce) -> None:
        """Hand over this node's new commits, and flush the index while they travel."""
        author = self._parts.author
        if self._announced_stock != self.stock:
            self._announced_stock = self.stock
            announce([])
        if commits := author.unannounced:
            author.unannounced = []
            announce(commits)
            self._parts.index.flush()

    def drop_unannounced(self) -> None:
        """Forget new commits after a failure. Peers learn of those that stand from our tips."""
        self._parts.author.unannounced.clear()

    def bundle(self, commits: Sequence[Commit]) -> Bundle | None:
        """New commits as one message, or None if they are too much for that."""
        bundle = self.next_bundle(send.plan_of(self._history, (commit.id for commit in commits)))
        return None if bundle.has_more else bundle

    def take_bundle(self, bundle: Bundle, is_known: Callable[[str], bool]) -> list[Indexed]:
        parts = self._parts
        is_joining = self.awaits_peer and parts.preexisting.mode == "join"
        later = Need.NONE if is_joining else Need.PAST
        entries = receive.take_bundle(self._history, bundle, is_known, later)
        # Notes are not written, nor blobs fetched, as they stood in the middle of history.
        waits = _NEXT_BUNDLE_SECONDS if bundle.has_more else 0
        parts.applier.waits_until = parts.states.now + waits
        return entries

    def tips(self) -> list[Indexed]:
        return self._history.graph.tips()

    def tree(self) -> str:
        return self._parts.export.tree()

    def settled_tree(self) -> str | None:
        """The tree, unless some merge still waits and so a peer's may rightly differ."""
        return None if self._history.notes.waiting() else self.tree()

    def lacks(self, commits: Iterable[str]) -> bool:
        return not all(map(self._history.graph.seq_of, commits))

    def landmarks(self) -> list[str]:
        return self._history.graph.landmarks()

    def plan(self, landmarks: Sequence[str]) -> Plan:
        return send.plan(self._history, landmarks)

    def next_bundle(self, plan: Plan, erasures: Sequence[str] = ()) -> Bundle:
        """`erasures` are the peer's last, which cross the link before any bytes do."""
        sendable = partial(self._parts.eraser.sendable, theirs=erasures)
        return send.next_bundle(self._history, plan, sendable)

    @property
    def is_swamped(self) -> bool:
        """Whether much is still to be moved into the store. Any thread may ask."""
        return self._history.objects.staged_bytes > _SWAMPED_BYTES

    @property
    def awaits_peer(self) -> bool:
        """Whether the files found here wait for the mesh's history. Any thread may ask."""
        return self._parts.preexisting.awaits_peer

    def peer_was_heard(self) -> None:
        """Compare the files found here with history, as we now have all that a peer has."""
        if self.awaits_peer:
            self._parts.preexisting.begin(self._parts.preexisting.mode)
            self.hint([""])

    # Exchanging blobs with peers

    def absent(self, blobs: Iterable[str]) -> set[str]:
        """Those of history's blobs that cannot be read here: not fetched yet, or dropped."""
        return self._history.objects.absent(blobs)

    def why_absent(self, blobs: Collection[str]) -> str:
        """Tell the user about versions that could not be fetched."""
        return wanted.why_absent(self._history, blobs)

    def wants_blobs(self) -> bool:
        return self._history.objects.missing.is_any_wanted()

    def count_awaited(self) -> int:
        """How many blobs the current files wait for."""
        return self._history.objects.missing.count_awaited()

    def choose_blobs(self, terms: Terms) -> Round:
        parts = self._parts
        if parts.states.now < parts.applier.waits_until or parts.eraser.wants_quiet:
            return Round([], is_deferring=True)
        return wanted.choose(self._history, terms)

    def outgoing(
        self, asks: Sequence[Ask], erasures: Sequence[str] = ()
    ) -> tuple[Iterator[list[Part]], list[str]]:
        return outgoing(self._history, asks, partial(self._parts.eraser.sendable, theirs=erasures))

    def incoming(self) -> Incoming:
        """A place for the blobs that a peer sends. Any thread may call it."""
        return Incoming(self._parts.store)

    def take_blobs(self, small: Mapping[str, bytes], large: Iterable[str]) -> None:
        """Record blobs that have come, the large ones being in the store already."""
        with self._parts.index.transaction():
            self._history.supply({**dict.fromkeys(large), **small})

    @property
    def stock(self) -> int:
        """A number that changes when this node gains blobs that it lacked."""
        return self._history.supplied

    # Erasing

    def erase(self, text: bytes | None, path: str = "", *, dry_run: bool = False) -> Erasure:
        """Sign an erasure of a text or, with none, of a path. The next steps carry it out."""
        return self._parts.eraser.erase(text, path, dry_run=dry_run)

    def erasures(self) -> list[str]:
        """The commit of every erasure, in order of arrival."""
        return self._history.erasures.ids()

    def count_unfetched(self) -> int:
        """How many versions are not here, and were not erased: only other members have those."""
        history = self._history
        return len(history.objects.absent(history.versions.blobs()) - history.erasures.blobs())

    def last_erasures(self) -> list[str]:
        return self._history.erasures.last()

    def erased_on(self) -> frozenset[str]:
        """The nodes that are known to have carried out every erasure."""
        return frozenset(self._history.erasures.done_on())

    def hear_erased_on(self, nodes: Iterable[str], last: Sequence[str]) -> bool:
        """Take a peer's word on who has carried out its erasures. Returns whether it is news."""
        others = set(nodes) - {self._parts.eraser.me}
        return self._history.erasures.note_done_on(others, last)

    # The store

    def export_when_due(self, now: float) -> None:
        self._parts.export.step(now)

    def export_now(self) -> None:
        """Return once stock git can see everything in the store."""
        self._parts.export.finish_now()

    def main(self) -> str | None:
        """The commit that stock git sees as `main`."""
        return self._parts.store.main()

    def damage(self) -> str | None:
        """What git finds wrong with the store. GitUnableError if it could not find out."""
        store = self._parts.store
        if store.room() <= 0:
            raise GitUnableError("the disk is full")
        return store.damage()

    def stored_blobs(self) -> set[str]:
        """The blobs that the store should have."""
        blobs, objects = self._history.versions.blobs(), self._history.objects
        return blobs - objects.staged.keys() - objects.absent(blobs)

    def find_lost(self, blobs: set[str]) -> list[str]:
        """Those of these that the store lacks, or has damaged. Call it on another thread."""
        store = self._parts.store
        for blob in store.damaged_files():
            store.large.condemn(blob)
        outside_git = blobs.difference(blob for blob, _ in store.blobs())
        return [blob for blob in outside_git if not store.large.has(blob)]

    def want_again(self, blobs: Collection[str]) -> None:
        """Get lost blobs back: from a file here that holds one, or else from a peer."""
        parts, history = self._parts, self._history
        files = [file for blob in blobs for file in parts.files.with_blob(blob)]
        with parts.index.transaction():
            history.objects.missing.add(history.versions.sizes(blobs), Need.PAST)
            parts.files.put([replace(file, certain=False) for file in files])
        self.hint(file.spelling for file in files)

    def history_bytes(self) -> int:
        """The room that history takes, with its index. Call it on another thread."""
        return self._parts.store.disk_bytes() + self._parts.index.disk_bytes()

    def prune(self, before: float, positions: prune.Positions, *, dry_run: bool) -> Pruning:
        """Drop old large versions. `free` must follow."""
        pruning = prune.plan(self._history, self._parts.files, before, positions)
        if not dry_run:
            prune.drop(self._history, pruning)
        return pruning

    def freeable(self, pruning: Pruning) -> int:
        """About how many bytes `free` would give. Call it on another thread."""
        return freeable(self._parts.store.large, pruning.recipes)

    def free(self, pruning: Pruning) -> None:
        """Call it on another thread."""
        prune.free(self._parts.store, pruning)

    def is_store_empty(self) -> bool:
        return self._parts.store.is_empty()

    # Reading history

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
            erased_on=sorted(self.erased_on()) if self.last_erasures() else None,
            awaited=self.count_awaited(),
            ignore_trouble=parts.ignore_file.trouble,
        )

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

    # Review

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
