"""Moves commits between nodes. A save is pushed at once; whatever a push misses is fetched."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from node.mesh.sync.fetcher import STALL_SECONDS, Fetcher
from node.mesh.transport.link import Link, LinkClosedError, RequestRefusedError, SendChunk
from node.mesh.trust.members import Membership
from node.waiting import wait_until_set
from protocol import limits, wire
from protocol.commits import Commit
from protocol.errors import LoremeshError
from protocol.relay import relay_targets
from vault.exchange.vouching import Vouching
from vault.vault import Bundle, Bundles, IncompleteError, Indexed, Logged, Plan, StoreError, Vault
from vault.worker import Worker

log = logging.getLogger("sync")
_PULSE_SECONDS, _GATHER_SECONDS = 30, 0.005
_LONGEST_RETRY_SECONDS = 30
_REPORTED_COMMITS = 20  # of one arrival, the latest
_SMALLEST_CHARGE = 256 * limits.KIB  # so that a flood of tiny pushes fills the backlog too
_Taken = tuple[list[Indexed], bool]  # the new commits, and whether any blob is wanted


@dataclass
class Peer:
    """A link over which the vault may sync."""

    link: Link
    pulse: wire.Pulse | None = None
    behind: asyncio.Event = field(default_factory=asyncio.Event)
    missed_a_push: bool = False
    may_be_pushed_to: bool = False  # we have heard of every erasure in its last pulse
    backlog: int = 0
    trouble: str | None = None
    plan: Plan = field(default_factory=Plan)  # the rest of our answer to its last `Want`
    task: asyncio.Task[None] | None = None


class Replication:
    def __init__(
        self,
        membership: Membership,
        worker: Worker,
        tasks: asyncio.TaskGroup,
        on_commits: Callable[[list[Logged]], None],
    ) -> None:
        self._membership, self._worker, self._tasks = membership, worker, tasks
        self.peers: dict[str, Peer] = {}
        self._on_commits = on_commits
        self.saw_a_twin = False
        self._started = time.time_ns()
        self._turn = asyncio.Lock()  # so that no commit is fetched twice
        self.fetcher = Fetcher(worker, tasks)
        self._fetchers: set[str] = set()  # peers that asked for blobs since we last gained any
        self._erased: tuple[list[str], frozenset[str]] = [], frozenset()  # as peers were last told
        self._owed: set[str] = set()  # peers that are due a pulse
        self._has_news = asyncio.Event()
        self._loop = asyncio.get_running_loop()

    async def run(self) -> None:
        """Send each peer a pulse when it is owed one, and all of them one when it is quiet."""
        while True:
            if await wait_until_set(self._has_news, _PULSE_SECONDS):
                await asyncio.sleep(_GATHER_SECONDS)
            else:
                self._owed.update(self.peers)
            self._has_news.clear()
            owed, self._owed = self._owed, set()
            if owed:
                with suppress(LoremeshError):  # the vault says why it is paused
                    self._send(await self.pulse(), list(owed))

    def add(self, link: Link, pulse: wire.Pulse | None) -> None:
        """Start to sync over a link. `pulse` is the last that it brought."""
        self.peers[link.node] = peer = Peer(link)
        peer.task = self._tasks.create_task(self._keep_up(peer))
        self.fetcher.add(link)
        self.tell(list(self.peers))
        if pulse:
            self.heard(peer, pulse)

    def remove(self, node: str) -> None:
        if task := self.peers.pop(node).task:
            task.cancel()
        self.fetcher.remove(node)
        self.tell(list(self.peers))

    def tell(self, nodes: list[str]) -> None:
        """Send these peers a pulse soon."""
        if nodes:
            self._owed.update(nodes)
            self._has_news.set()

    def trouble(self, node: str) -> str | None:
        """Say why commits or blobs do not come from a peer, if they do not."""
        peer = self.peers.get(node)
        return (peer.trouble or self.fetcher.trouble(node)) if peer else None

    def targets(self, sender: str, author: str | None) -> list[str]:
        """Choose the peers to pass on to, of those that neither sender nor author reaches."""
        peers_of = {n: p.pulse.peers if p.pulse else frozenset() for n, p in self.peers.items()}
        return relay_targets(self._membership.identity.id, sender, author, peers_of)

    async def pulse(self) -> wire.Pulse:
        pulse = await self._worker.call(partial(_pulse_of, peers=frozenset(self.peers)))
        return replace(pulse, is_damaged=self._worker.damage.done())

    def heard(self, peer: Peer, pulse: wire.Pulse) -> None:
        """Keep a peer's pulse, and fetch whatever it shows that we lack."""
        if peer.pulse:  # we may have counted on it to reach those that it has now lost
            self.tell(list((peer.pulse.peers - pulse.peers) & self.peers.keys()))
        if not peer.pulse or pulse.erasures != peer.pulse.erasures:
            peer.may_be_pushed_to = not pulse.erasures
        peer.pulse = pulse
        self.fetcher.heard(peer.link.node, pulse.stock)
        peer.behind.set()

    async def hear_erased_on(self, peer: Peer, pulse: wire.Pulse) -> None:
        """Note who has carried out the erasures, and pass that on if it is news."""
        nodes, sender = pulse.erased_on, peer.link.node
        if not self._membership.roster.may_write(sender):
            nodes &= {sender}
        if await self._worker.call(lambda vault: vault.hear_erased_on(nodes, pulse.erasures)):
            self.tell(list(self.peers))

    def pushed(self, peer: Peer, push: wire.Push) -> None:
        """Take in a peer's push or, if too many are waiting, fetch it later."""
        size = max(sum(map(len, push.commits + push.blobs)), _SMALLEST_CHARGE)
        if peer.backlog + size > limits.BACKLOG_BYTES:
            self._missed(peer)
        else:
            peer.backlog += size
            vouching = self._vouching(peer, is_push=True)
            taking = self._start_taking(Bundle(push.commits, push.blobs), vouching)
            self._tasks.create_task(self._take_push(peer, push, size, taking))

    async def answer(
        self, question: wire.Want | wire.Fetch, peer: Peer, send: SendChunk
    ) -> wire.Push | wire.Fetched:
        """Send one bundle of the commits that a peer lacks, or one round of blobs."""
        if isinstance(question, wire.Fetch):
            return await self._send_blobs(question, peer, send)
        erasures = question.erasures
        if (landmarks := question.landmarks) is not None:
            peer.plan = await self._worker.call(lambda vault: vault.plan(landmarks, erasures))
        bundle = await self._worker.call(lambda vault: vault.next_bundle(peer.plan, erasures))
        return wire.Push(bundle.commits, bundle.blobs, bundle.has_more)

    async def _send_blobs(self, fetch: wire.Fetch, peer: Peer, send: SendChunk) -> wire.Fetched:
        stock = self._worker.vault.stock
        messages, lacking = await self._worker.call(
            lambda v: v.outgoing(fetch.asks, fetch.erasures)
        )
        self._fetchers.add(peer.link.node)
        if lacking and stock != self._worker.vault.stock:
            self._restocked()
        try:
            while parts := await asyncio.to_thread(next, messages, None):
                if self.peers.get(peer.link.node) is not peer:
                    raise RequestRefusedError("it has stopped syncing with this node")
                await send(parts)
        except StoreError:
            self.check_store_soon()
            raise
        return wire.Fetched(lacking)

    async def answer_seek(self, seek: wire.Seek) -> wire.Fetched:
        """Say which blobs are not here, once each file that may hold one has been read."""
        try:
            await self._worker.idle(with_open_files=False)
        except LoremeshError:
            raise RequestRefusedError(wire.PAUSED) from None
        return wire.Fetched(list(await self._worker.call(lambda vault: vault.lacking(seek.blobs))))

    async def answer_pulse(self, request: wire.PulseRequest) -> wire.Pulse:
        if not request.wait:
            return await self.pulse()
        try:
            await self.until_idle(rescan=request.rescan)
        except LoremeshError:
            raise RequestRefusedError(wire.PAUSED) from None
        return await self.counted_pulse()

    async def until_idle(self, *, rescan: bool) -> None:
        """Wait until all that was seen is committed, and all that can be had is written."""
        await self.fetcher.rest()
        await self._worker.idle(rescan=rescan)

    async def counted_pulse(self) -> wire.Pulse:
        """Make a pulse that also says how many files are not on this disk as they should be."""
        unwritten, awaited = await self._worker.call(lambda v: (v.unwritten(), v.count_awaited()))
        return replace(await self.pulse(), unwritten=len(unwritten), awaited=awaited)

    def check_store_soon(self) -> None:
        self._worker.check_store()

    def announce(self, commits: list[Commit]) -> None:
        """Push this node's new commits to its peers. Called on the vault's thread.

        With none, it has gained blobs, which peers may be waiting for.
        """
        if not commits:
            erased = self._worker.vault.last_erasures(), self._worker.vault.erased_on()
            if erased != self._erased:
                self._erased = erased
                self._loop.call_soon_threadsafe(lambda: self.tell(list(self.peers)))
            self._loop.call_soon_threadsafe(self._restocked)
            return
        bundle = self._worker.vault.bundle(commits) if self.peers else None
        self._loop.call_soon_threadsafe(self._publish, bundle)
        self._worker.post(partial(self._report, [commit.id for commit in commits]))

    def _restocked(self) -> None:
        self.tell(list(self._fetchers))
        self._fetchers.clear()

    def _publish(self, bundle: Bundle | None) -> None:
        if bundle:
            self._push(wire.Push(bundle.commits, bundle.blobs), list(self.peers))
        else:
            self.tell(list(self.peers))

    def _push(self, push: wire.Push, nodes: list[str]) -> None:
        """Send a push, but only a pulse to a peer that may have an erasure which we have not."""
        ready = [node for node in nodes if (peer := self.peers.get(node)) and peer.may_be_pushed_to]
        self._send(push, ready)
        self.tell([node for node in nodes if node not in ready])

    def _report(self, commits: list[str], vault: Vault) -> None:
        recent = vault.describe(commits[-_REPORTED_COMMITS:])
        self._loop.call_soon_threadsafe(self._on_commits, recent)

    def _send(self, message: wire.Frame, nodes: list[str]) -> None:
        data = wire.encode(message) if nodes else b""
        for node in nodes:
            if peer := self.peers.get(node):
                peer.link.send(data)

    def _missed(self, peer: Peer) -> None:
        peer.missed_a_push = True
        peer.behind.set()

    async def _take_push(
        self, peer: Peer, push: wire.Push, size: int, taking: Future[_Taken]
    ) -> None:
        with peer.link.contained():
            try:
                if entries := await self._taken(peer, taking):
                    self._push(push, self.targets(peer.link.node, entries[-1].node))
            except LoremeshError:  # a fetch gets what it built on, or shows what is wrong
                self._missed(peer)
            finally:
                peer.backlog -= size

    def _vouching(self, peer: Peer, *, is_push: bool) -> Vouching | None:
        is_writer = self._membership.roster.is_writer
        return None if is_writer(peer.link.node) else Vouching(is_writer, is_push=is_push)

    def _start_taking(self, bundle: Bundle, vouching: Vouching | None) -> Future[_Taken]:
        """Queue arrived commits on the vault's thread at once, so that they keep their order."""

        def is_known(node: str) -> bool:
            return self._membership.roster.may_write(node)

        def take(vault: Vault) -> _Taken:
            sifted = vouching.sift(bundle) if vouching else bundle
            return vault.take_bundle(sifted, is_known), vault.wants_blobs()

        return self._worker.post(take)

    async def _taken(self, peer: Peer, taking: Future[_Taken]) -> list[Indexed]:
        entries, wants_blobs = await asyncio.wrap_future(taking)
        if entries:
            if wants_blobs:
                self.fetcher.wake(peer.link.node)
            me = self._membership.identity.id
            self.saw_a_twin |= any(e.node == me and e.time > self._started for e in entries)
            self._worker.post(partial(self._report, [entry.id for entry in entries]))
        return entries

    async def _keep_up(self, peer: Peer) -> None:
        """Catch up with a peer whenever it may be ahead, waiting longer after each failure."""
        wait = 0.0
        with peer.link.contained():
            while True:
                await peer.behind.wait()
                peer.behind.clear()
                try:
                    await self._catch_up(peer)
                    wait = 0.0
                except (LoremeshError, OSError) as error:
                    may_pass = isinstance(
                        error, RequestRefusedError | LinkClosedError | IncompleteError
                    )
                    if wait > 1 or not may_pass:
                        self._complain(peer, str(error) or "it stalled")
                    wait = min(wait * 2 + 0.25, _LONGEST_RETRY_SECONDS)
                    await asyncio.sleep(wait)
                    peer.behind.set()

    def _complain(self, peer: Peer, trouble: str | None) -> None:
        if trouble and trouble != peer.trouble:
            name = self._membership.roster.label(peer.link.node)
            log.warning("Cannot sync from %s: %s", name, trouble)
        peer.trouble = trouble

    async def _catch_up(self, peer: Peer) -> None:
        if peer.missed_a_push:
            async with self._turn:
                peer.missed_a_push = False
                await self._fetch(peer)
        if not (pulse := peer.pulse):
            return
        lacks = partial(_lacks, pulse.tips)
        while not (level := await self._worker.call(partial(_once_level, pulse.tips))):
            async with self._turn:
                moved = not await self._worker.call(lacks) or await self._fetch(peer)
            if not moved and await self._worker.call(lacks):
                raise IncompleteError("it does not send what it says it has")
        if pulse.erasures:
            peer.may_be_pushed_to |= peer.pulse is pulse
            await self.hear_erased_on(peer, pulse)
        ours, wants_blobs = level
        if wants_blobs:
            self.fetcher.wake(peer.link.node)
        if not pulse.is_partial or self._must_go_first():
            await self._stop_waiting()
        self._complain(peer, tree_mismatch(pulse, ours))

    def _must_go_first(self) -> bool:
        """Whether this node should be the first to stop waiting for a peer's history.

        If every member waits, none has more, and the lowest id starts.
        """
        peers = (self.peers.get(node) for node in self._membership.others)
        return all(
            peer
            and peer.pulse
            and peer.pulse.is_partial
            and self._membership.identity.id < peer.link.node
            for peer in peers
        )

    async def _stop_waiting(self) -> None:
        if self._worker.vault.awaits_peer:
            await self._worker.call(Vault.peer_was_heard)
            self.tell(list(self.peers))  # some may be waiting for this node in turn

    async def _fetch(self, peer: Peer) -> bool:
        """Take in the commits that we lack, bundle by bundle. Return whether any was new."""

        async def ask(landmarks: list[str] | None) -> Bundle:
            async with asyncio.timeout(STALL_SECONDS):
                push = await peer.link.ask(wire.Want(landmarks, erasures), wire.Push)
            return bundles.whole(Bundle(push.commits, push.blobs, push.has_more))

        bundles, vouching, moved = Bundles(), self._vouching(peer, is_push=False), False
        erasures = await self._worker.call(Vault.last_erasures)
        bundle: Bundle | None = await ask(await self._worker.call(Vault.landmarks))
        try:
            while bundle:
                taking = self._start_taking(bundle, vouching)
                try:  # the peer makes the next while this one is checked
                    bundle = await ask(None) if bundle.has_more else None
                finally:
                    moved |= bool(await self._taken(peer, taking))
                await self._worker.until_stored()
        finally:
            if moved:
                self.tell(self.targets(peer.link.node, None))
        return moved


def _pulse_of(vault: Vault, peers: frozenset[str]) -> wire.Pulse:
    tips = [tip.id for tip in vault.tips()]
    return wire.Pulse(
        tips,
        vault.settled_tree(),
        peers,
        vault.awaits_peer,
        stock=vault.stock,
        erasures=vault.last_erasures(),
        erased_on=vault.erased_on(),
    )


def _once_level(tips: list[str], vault: Vault) -> tuple[wire.Pulse, bool] | None:
    """Our pulse and whether we want blobs, or None while we lack these tips.

    It is one job, as each peer's every pulse asks for it.
    """
    return None if vault.lacks(tips) else (_pulse_of(vault, frozenset()), vault.wants_blobs())


def _lacks(commits: list[str], vault: Vault) -> bool:
    return vault.lacks(commits)


def tree_mismatch(theirs: wire.Pulse, ours: wire.Pulse) -> str | None:
    """Say what is wrong if two nodes have the same edits but different trees."""
    if theirs.tips == ours.tips and len({theirs.tree, ours.tree} - {None}) > 1:
        return (
            "it has the same edits as this node but another tree. Run the same Loremesh release "
            "on both; if they do, stop each, delete its index.db and start it"
        )
    return None
