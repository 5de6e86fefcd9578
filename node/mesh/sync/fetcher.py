"""Fetches the blobs that this node lacks, by id, from whichever peers have them.

It asks for one bounded round at a time, and the next only when that is stored. So a sender never
runs ahead, and a transfer that is no longer wanted stops with its round.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from node.mesh.transport.link import Link, LinkClosedError, RequestRefusedError
from node.waiting import wait_until_set
from protocol import limits, wire
from protocol.errors import LoremeshError, PeerError
from vault.vault import Incoming, MissingBytesError, Round, Terms, Vault, Wanted, weight
from vault.worker import Worker

log = logging.getLogger("sync")
T = TypeVar("T")
STALL_SECONDS = 60
_DEFERRED_SECONDS, _LONGEST_RETRY_SECONDS = 2, 30
# Three tasks for each peer. The first takes nothing long, so that a log never waits for a film.
# Of the others, one keeps the link busy while the second waits for the disk.
_LARGEST = (limits.ROUND_BYTES, limits.FILE_BYTES, limits.FILE_BYTES)


@dataclass(eq=False)
class _Slot:
    """One task's fetching from one peer."""

    largest: int
    has_work: asyncio.Event = field(default_factory=asyncio.Event)
    is_failing: bool = False  # again and again, so nobody waits for it
    claimed: frozenset[str] = frozenset()  # no other task takes these
    progress: tuple[int, int] | None = None  # of its round's blobs, the bytes here and in all


@dataclass
class _Source:
    link: Link
    slots: list[_Slot]
    tasks: list[asyncio.Task[None]] = field(default_factory=list)
    stock: int | None = None  # as in its last pulse
    lacks: set[str] = field(default_factory=set)
    mistaken: set[str] = field(default_factory=set)  # came wrong once, so are now fetched whole
    trouble: str | None = None


class Fetcher:
    def __init__(self, worker: Worker, tasks: asyncio.TaskGroup) -> None:
        self._worker, self._tasks = worker, tasks
        self._sources: dict[str, _Source] = {}
        self._busy: set[_Slot] = set()
        self._choosing = asyncio.Lock()
        self._asked: Counter[str] = Counter()
        self._has_rested = asyncio.Event()

    def add(self, link: Link) -> None:
        self._sources[link.node] = source = _Source(link, list(map(_Slot, _LARGEST)))
        source.tasks = [self._tasks.create_task(self._run(source, s)) for s in source.slots]

    def remove(self, node: str) -> None:
        for task in self._sources.pop(node).tasks:
            task.cancel()
        self._has_rested.set()

    def heard(self, node: str, stock: int) -> None:
        """Ask a peer again for what it lacked, if it has gained blobs since."""
        if (source := self._sources.get(node)) and stock != source.stock:
            source.stock, source.lacks = stock, set()

    def wake(self, node: str | None = None) -> None:
        """Look for blobs to fetch: from one peer first, or from any."""
        sources = [self._sources[node]] if node in self._sources else self._sources.values()
        for source in sources:
            for slot in source.slots:
                slot.has_work.set()

    async def rest(self) -> None:
        """Wait until every wanted blob has come, or cannot be had now."""
        if await self._worker.call(Vault.wants_blobs):
            self.wake()
        while self.is_active():
            self._has_rested.clear()
            await self._has_rested.wait()

    async def obtain(self, blobs: Collection[str]) -> set[str]:
        """Fetch these before all else. Returns those that could not be had from any peer."""
        self._asked.update(blobs)
        try:
            for source in self._sources.values():
                source.lacks.difference_update(blobs)
            self.wake()
            while True:
                self._has_rested.clear()
                may_come = self.is_active()
                absent = await self._worker.call(lambda vault: vault.absent(blobs))
                is_offered = any(absent - source.lacks for source in self._sources.values())
                if not (absent and may_come and is_offered):
                    return absent
                await self._has_rested.wait()
        finally:
            self._asked -= Counter(blobs)

    async def call_with_bytes(self, job: Callable[[Vault], T]) -> T:
        """Run a job on the vault, fetching each version that it turns out to need."""
        while True:
            try:
                return await self._worker.call(job)
            except MissingBytesError as error:
                if not error.blobs:
                    raise
                if absent := await self.obtain(error.blobs):
                    reason = await self._worker.call(partial(Vault.why_absent, blobs=absent))
                    raise LoremeshError(reason) from None

    def is_active(self) -> bool:
        slots = (slot for source in self._sources.values() for slot in source.slots)
        return any((s in self._busy or s.has_work.is_set()) and not s.is_failing for s in slots)

    def may_get_more(self) -> bool:
        """False if each peer was asked for all that is wanted, and has none of it."""
        sources = self._sources.values()
        is_fetching = any(slot.claimed for slot in self._busy)
        return is_fetching or any(not source.lacks or source.trouble for source in sources)

    def has_each_refused_some(self) -> bool:
        return all(source.lacks for source in self._sources.values())

    def refused_by_all(self, blobs: Iterable[str]) -> set[str]:
        """Those of these that each peer was asked for, and did not send."""
        return set(blobs).intersection(*(source.lacks for source in self._sources.values()))

    def progress(self, node: str) -> tuple[int, int] | None:
        """Of the blobs now coming from a peer, the bytes that are here and those in all."""
        source = self._sources.get(node)
        known = [slot.progress for slot in source.slots if slot.progress] if source else []
        return (sum(p[0] for p in known), sum(p[1] for p in known)) if known else None

    def trouble(self, node: str) -> str | None:
        return source.trouble if (source := self._sources.get(node)) else None

    async def _run(self, source: _Source, slot: _Slot) -> None:
        """Fetch whenever there may be work, waiting longer after each failure."""
        wait, is_deferring = 0.0, False
        with source.link.contained():
            while True:
                await wait_until_set(slot.has_work, _DEFERRED_SECONDS if is_deferring else None)
                slot.has_work.clear()
                self._busy.add(slot)
                try:
                    is_deferring, wait = await self._fetch_all(source, slot), 0.0
                except (LoremeshError, OSError) as error:
                    if wait > 1 or not isinstance(error, RequestRefusedError | LinkClosedError):
                        self._complain(source, str(error) or "it stalled")
                    wait = min(wait * 2 + 0.25, _LONGEST_RETRY_SECONDS)
                    slot.has_work.set()
                finally:
                    self._busy.discard(slot)
                    slot.is_failing = wait > 1
                    self._has_rested.set()
                await asyncio.sleep(wait)

    def _complain(self, source: _Source, trouble: str) -> None:
        if trouble != source.trouble:
            log.warning("Cannot fetch files from %s: %s", source.link.node[:8], trouble)
        source.trouble = trouble

    async def _fetch_all(self, source: _Source, slot: _Slot) -> bool:
        """Fetch round after round, while any is wanted. Returns whether some must wait."""
        incoming = self._worker.vault.incoming()
        try:
            while True:
                choice, erasures = await self._claim(source, slot, incoming.begun())
                if not choice.wanted:
                    return choice.is_deferring
                await self._round(source, slot, incoming, choice.wanted, erasures)
                source.trouble, slot.is_failing = None, False
                self._has_rested.set()
        finally:
            slot.progress = None
            if slot.claimed or incoming.is_open():
                try:
                    with suppress(OSError):  # it then goes on from an earlier point
                        await asyncio.to_thread(incoming.close)
                finally:
                    slot.claimed = frozenset()
                    self._wake_others(source)

    def _wake_others(self, source: _Source) -> None:
        for node in self._sources.keys() - {source.link.node}:
            self.wake(node)

    async def _claim(
        self, source: _Source, slot: _Slot, begun: str | None
    ) -> tuple[Round, list[str]]:
        """Choose a round's blobs. The last erasures, which go with the request, come too."""
        async with self._choosing:
            taken = {blob for other in self._busy - {slot} for blob in other.claimed}
            terms = Terms(taken, source.lacks, list(self._asked), begun, slot.largest)
            choice, erasures = await self._worker.call(
                lambda v: (v.choose_blobs(terms), v.last_erasures())
            )
            before, slot.claimed = slot.claimed, frozenset(want.blob for want in choice.wanted)
        if not source.lacks.isdisjoint(before):
            self._wake_others(source)
        return choice, erasures

    async def _round(
        self,
        source: _Source,
        slot: _Slot,
        incoming: Incoming,
        wanted: list[Wanted],
        erasures: list[str],
    ) -> None:
        """Ask once, store what comes, and note what the peer does not have."""
        wanted = [
            want._replace(like=()) if want.blob in source.mistaken else want for want in wanted
        ]
        asks = await asyncio.to_thread(incoming.begin, wanted)
        slot.progress = incoming.progress(), sum(want.size for want in wanted)
        stock = source.stock
        lacking = await _receive(source.link, wire.Fetch(asks, erasures), incoming)
        small, large, wrong = await asyncio.to_thread(incoming.finish)
        if small or large:
            await self._worker.call(lambda vault: vault.take_blobs(small, large))
            await self._worker.until_stored()
        if stock == source.stock:  # or it may have gained them since it answered
            source.lacks.update(slot.claimed.intersection(lacking))
        if wrong:  # one node or the other holds damaged bytes
            self._worker.check_store()
            source.link.send(wire.BytesRefused())
            source.lacks.update(source.mistaken.intersection(wrong))
            source.mistaken.update(wrong)


async def _receive(link: Link, fetch: wire.Fetch, incoming: Incoming) -> list[str]:
    """Hand one round's parts to `incoming` as they come. Returns the blobs that the peer lacks."""
    waiting: list[wire.Part] = []
    has_news, received = asyncio.Event(), 0

    def take_chunk(chunk: wire.Chunk) -> None:
        nonlocal received
        if (received := received + weight(chunk.parts)) > 2 * limits.ROUND_BYTES:
            raise PeerError("it sent more than a round holds")
        waiting.extend(chunk.parts)
        has_news.set()

    def ended(asking: asyncio.Future[wire.Fetched]) -> None:
        has_news.set()
        if not asking.cancelled():
            asking.exception()  # asyncio logs one that is never read

    asking = asyncio.ensure_future(link.ask(fetch, wire.Fetched, take_chunk))
    asking.add_done_callback(ended)
    try:
        while waiting or not asking.done():
            if not waiting and not await wait_until_set(has_news, STALL_SECONDS):
                raise TimeoutError
            has_news.clear()
            if parts := waiting.copy():
                waiting.clear()
                await asyncio.to_thread(incoming.take, parts)
    finally:
        asking.cancel()
    if not (lacking := asking.result().lacking) and not received:
        raise PeerError("it sends nothing")
    return lacking
