"""The state of each file that is not simply in sync, and the deadlines that move it on.

A file is in one phase at a time. Beside that it may be held, or released from a hold. A file with
no phase and no hold is as its record says. docs/architecture.md draws the phases.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from itertools import chain, count
from typing import Any, TypeVar

import msgspec

from vault.folder.holds import Hold, HoldKind, HoldTable
from vault.folder.records import File
from vault.folder.tree import Stamp
from vault.guards.accidents import Harm


class Unread(msgspec.Struct, frozen=True, gc=False):
    """It has changed, and is read at its deadline."""

    file: File | None = None  # its record, unless it is new
    inode: int | None = None  # the one that it has now
    open_since: float | None = None  # when a writer was first found to have it open
    risky_since: float | None = None  # when it first had to wait for other changes
    cleared: Harm | None = None  # what it did when it waited, and was no part of a mass change

    def waiting_since(self, now: float) -> float:
        """When it began to wait for other changes, which is now if it has not waited yet."""
        return now if self.risky_since is None else self.risky_since


class Queued(msgspec.Struct, frozen=True):
    """It is large, and waits for a thread to read it."""

    unread: Unread
    size: int


class Reading(msgspec.Struct, frozen=True):
    """It is large, and a thread is hashing or storing it."""

    unread: Unread
    size: int
    work: Future[Any]
    storing: Any = None  # its content, if the work is to store that


class Gone(msgspec.Struct, frozen=True):
    """It has disappeared. It may be half of a save, a rename, or the start of a mass deletion."""

    file: File
    since: float


class Risky(msgspec.Struct, frozen=True):
    """Its new content destroys something. It may be half of a save, or start a mass change."""

    unread: Unread
    stamp: Stamp
    blob: str
    harm: Harm
    since: float


class Unsure(msgspec.Struct, frozen=True, gc=False):
    """Its stamp was too fresh to trust, so it is looked at again."""


class Slowed(msgspec.Struct, frozen=True):
    """It echoes a peer's rewrites, and is not read before its deadline."""


class Displaced(msgspec.Struct, frozen=True):
    """A peer's version replaced it. It is kept for a while, as a program may still write to it."""

    file: File
    since: float


Phase = Unread | Queued | Reading | Gone | Risky | Unsure | Slowed | Displaced
P = TypeVar("P", bound=Phase)


class States:
    """Owns every file's state, by spelling. Nothing else changes a phase or a hold."""

    def __init__(self, table: HoldTable) -> None:
        self._table = table
        self.now = 0.0
        self._tickets = count()
        self.have_holds_changed = True  # since whoever copies them last reset this
        self.reload()

    def reload(self) -> None:
        """Go back to what the index holds, after a rollback. A rescan must follow."""
        self._phases: dict[str, Phase] = {}
        self._by_phase: dict[type, dict[str, Any]] = defaultdict(dict)
        self._holds = self._table.load()
        self._released: dict[str, str | None] = {}  # the blob let go; None for a deletion
        self._heap: list[tuple[float, int, str]] = []  # deadline, ticket, spelling
        self._ticket_of: dict[str, int] = {}  # an entry with another ticket is out of date
        self._ripe: dict[type, dict[str, Any]] = defaultdict(dict)

    def phase(self, spelling: str) -> Phase | None:
        return self._phases.get(spelling)

    def in_phase(self, kind: type[P]) -> Mapping[str, P]:
        """A live view of the files in one phase."""
        return self._by_phase[kind]

    def unread(self) -> list[Unread]:
        """What is known of each changed file that has yet to be decided on."""
        later = (self._by_phase[kind].values() for kind in (Queued, Reading, Risky))
        return [*self.in_phase(Unread).values(), *(phase.unread for phase in chain(*later))]

    def enter(self, spelling: str, phase: Phase, after: float | None = 0) -> None:
        """Put a file in a phase, with a deadline `after` seconds from now, or with none."""
        self.leave(spelling)
        self._phases[spelling] = self._by_phase[type(phase)][spelling] = phase
        if after is None:
            return
        if after <= 0:
            self._ripe[type(phase)][spelling] = phase
        else:
            self._ticket_of[spelling] = ticket = next(self._tickets)
            heapq.heappush(self._heap, (self.now + after, ticket, spelling))

    def leave(self, spelling: str) -> None:
        """End a file's phase. Its hold stays."""
        if (phase := self._phases.pop(spelling, None)) is not None:
            del self._by_phase[type(phase)][spelling]
            self._ripe[type(phase)].pop(spelling, None)
            self._ticket_of.pop(spelling, None)

    def advance(self, now: float) -> None:
        """Set the time. Files whose deadline it passes become ripe."""
        self.now = now
        while self._heap and self._heap[0][0] <= now:
            _, ticket, spelling = heapq.heappop(self._heap)
            if self._ticket_of.get(spelling) == ticket:
                del self._ticket_of[spelling]
                phase = self._phases[spelling]
                self._ripe[type(phase)][spelling] = phase

    def ripe(self, kind: type[P]) -> Iterator[tuple[str, P]]:
        """The files in a phase whose deadline has passed. Each stays ripe until it is moved on."""
        ripe = self._ripe[kind]
        return ((spelling, ripe[spelling]) for spelling in list(ripe) if spelling in ripe)

    def any_ripe(self, kind: type[Phase]) -> bool:
        return bool(self._ripe[kind])

    def next_deadline(self) -> float | None:
        if any(self._ripe.values()):
            return self.now
        while self._heap:
            deadline, ticket, spelling = self._heap[0]
            if self._ticket_of.get(spelling) == ticket:
                return deadline
            heapq.heappop(self._heap)
        return None

    def has_deadline(self, spelling: str) -> bool:
        return spelling in self._ticket_of or spelling in self._ripe[type(self.phase(spelling))]

    @property
    def holds(self) -> Mapping[str, Hold]:
        return self._holds

    def held_as(self, spelling: str) -> HoldKind | None:
        return hold.kind if (hold := self._holds.get(spelling)) else None

    def all_held_as(self, *kinds: HoldKind) -> list[str]:
        return [spelling for spelling, hold in self._holds.items() if hold.kind in kinds]

    def hold(self, spelling: str, hold: Hold) -> None:
        if self._holds.get(spelling) != hold:
            self._table.put(spelling, hold)
            self._holds[spelling] = hold
            self.have_holds_changed = True

    def lift(self, spelling: str) -> None:
        """End a file's hold, as its cause has passed."""
        if spelling in self._holds:
            self._table.remove(spelling)
            del self._holds[spelling]
            self.have_holds_changed = True

    def release(self, spelling: str) -> None:
        """End a file's hold at a person's word: what it held may go out."""
        if not isinstance(self.phase(spelling), Displaced):
            self.leave(spelling)
        if (hold := self._holds[spelling]).kind != "echo":  # that hold shows that it has waited
            self._released[spelling] = hold.blob
            self.lift(spelling)

    def is_released(self, spelling: str, blob: str | None) -> bool:
        return spelling in self._released and self._released[spelling] == blob

    def clear(self, spelling: str) -> None:
        """End a file's phase, hold and release, as there is nothing left to do for it."""
        self.leave(spelling)
        self.lift(spelling)
        self._released.pop(spelling, None)
