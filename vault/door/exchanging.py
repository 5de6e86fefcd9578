"""The methods by which commits, and then their blobs, go to peers and come from them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial

from protocol import limits
from protocol.commits import Commit
from protocol.wire import Ask, Part
from vault.door.frame import Frame
from vault.exchange import receive, send, wanted
from vault.exchange.blobs import Incoming, outgoing
from vault.exchange.send import Bundle, Plan
from vault.exchange.wanted import Round, Terms
from vault.history.graph import Indexed
from vault.store.missing import Need

Announce = Callable[[list[Commit]], None]  # given no commits when missing blobs have come
_NEXT_BUNDLE_SECONDS = 2
_SWAMPED_BYTES = 24 * limits.MIB


class Exchanging(Frame):
    _announced_stock = 0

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
        parts.restored.heard(entries, is_all=not bundle.has_more)
        parts.eraser.notice(e for entry in entries for e in self._history.versions.get(entry.edits))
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

    def plan(self, landmarks: Sequence[str], erasures: Sequence[str] = ()) -> Plan:
        return send.plan(self._history, landmarks, erasures)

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

    # Blobs

    def absent(self, blobs: Iterable[str]) -> set[str]:
        """Those of history's blobs that cannot be read here: not fetched yet, or dropped."""
        return self._history.objects.absent(blobs)

    def why_absent(self, blobs: Collection[str]) -> str:
        """Tell the user about versions that could not be fetched."""
        return wanted.why_absent(self._history, blobs)

    def wants_blobs(self) -> bool:
        return self._history.objects.missing.is_any_wanted()

    def awaited(self) -> list[str]:
        """The blobs that the current files wait for."""
        return self._history.objects.missing.awaited()

    def count_awaited(self) -> int:
        return len(self.awaited())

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
            self._history.supply(blobs := {**dict.fromkeys(large), **small})
        if self._parts.eraser.remembered:
            self._parts.eraser.notice(self._history.versions.with_blobs(blobs))

    @property
    def stock(self) -> int:
        """A number that changes when this node gains blobs that it lacked."""
        return self._history.supplied
