"""Moves commits between nodes. A save is pushed at once; whatever a push misses is fetched."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from node.mesh.transport.link import Link, LinkClosedError, RequestRefusedError, SendChunk
from node.mesh.trust.members import Membership
from node.waiting import wait_until_set
from protocol import limits, wire
from protocol.commits import Commit
from protocol.errors import LoremeshError, PeerError
from protocol.relay import relay_targets
from vault.vault import Bundle, Incoming, IncompleteError, Indexed, Logged, StoreError, Vault
from vault.worker import Worker

log = logging.getLogger("sync")
_PULSE_SECONDS, _GATHER_SECONDS, _STALL_SECONDS = 30, 0.005, 60
_LONGEST_RETRY_SECONDS = 30
_REPORTED_COMMITS = 20  # of one arrival, the latest
_SMALLEST_CHARGE = 256 * limits.KIB  # so that a flood of tiny pushes fills the backlog too


@dataclass
class Peer:
    """A link over which the vault may sync."""

    link: Link
    pulse: wire.Pulse | None = None
    behind: dict[bool, asyncio.Event] = field(
        default_factory=lambda: {False: asyncio.Event(), True: asyncio.Event()}
    )  # by whether it concerns attachments
    missed_a_push: bool = False
    backlog: int = 0
    trouble: str | None = None
    transfer: tuple[int, int] | None = None  # bytes received, and about how many in all
    tasks: list[asyncio.Task[None]] = field(default_factory=list)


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
        self._turn = {False: asyncio.Lock(), True: asyncio.Lock()}  # so nothing is fetched twice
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
        peer.tasks = [self._tasks.create_task(self._keep_up(peer, lane)) for lane in (False, True)]
        self.tell(list(self.peers))
        if pulse:
            self.heard(peer, pulse)

    def remove(self, node: str) -> None:
        for task in self.peers.pop(node).tasks:
            task.cancel()
        self.tell(list(self.peers))

    def tell(self, nodes: list[str]) -> None:
        """Send these peers a pulse soon."""
        if nodes:
            self._owed.update(nodes)
            self._has_news.set()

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
        peer.pulse = pulse
        for behind in peer.behind.values():
            behind.set()

    def pushed(self, peer: Peer, push: wire.Push) -> None:
        """Take in a peer's push or, if too many are waiting, fetch it later."""
        size = max(sum(map(len, push.commits + push.blobs)), _SMALLEST_CHARGE)
        if peer.backlog + size > limits.BACKLOG_BYTES:
            self._missed(peer)
        else:
            peer.backlog += size
            self._tasks.create_task(self._take_push(peer, push, size, self._start_taking(push)))

    async def answer(self, want: wire.Want, peer: Peer, send: SendChunk) -> wire.Push | wire.Packed:
        """Send the commits that a peer lacks: in one push if few, else as chunks of a pack."""
        order = await self._worker.call(lambda v: v.answer(want.landmarks, want.attachments))
        if isinstance(order, Bundle):
            return wire.Push(order.commits, order.blobs)
        chunks = self._worker.vault.outgoing(order)
        try:
            while chunk := await asyncio.to_thread(next, chunks, None):
                if self.peers.get(peer.link.node) is not peer:
                    raise RequestRefusedError("it has stopped syncing with this node")
                data, blob_size = chunk
                await send(data, blob_size, order.size)
        except StoreError:
            self.check_store_soon()
            raise
        return wire.Packed(order.tips)

    async def answer_pulse(self, request: wire.PulseRequest) -> wire.Pulse:
        if not request.wait:
            return await self.pulse()
        try:
            await self._worker.idle(rescan=request.rescan)
        except LoremeshError:
            raise RequestRefusedError(wire.PAUSED) from None
        unwritten = await self._worker.call(Vault.unwritten)
        return replace(await self.pulse(), unwritten=len(unwritten))

    def check_store_soon(self) -> None:
        self._worker.post(lambda vault: self._worker.check_store())

    def announce(self, commits: list[Commit]) -> None:
        """Push this node's new commits to its peers. Called on the vault's thread."""
        bundle = self._worker.vault.bundle(commits) if self.peers else None
        self._loop.call_soon_threadsafe(self._publish, bundle)
        self._worker.post(partial(self._report, [commit.id for commit in commits]))

    def _publish(self, bundle: Bundle | None) -> None:
        if bundle:
            self._send(wire.Push(bundle.commits, bundle.blobs), list(self.peers))
        else:
            self.tell(list(self.peers))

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
        peer.behind[False].set()

    async def _take_push(
        self, peer: Peer, push: wire.Push, size: int, taking: Future[list[Indexed]]
    ) -> None:
        with peer.link.contained():
            try:
                if entries := await self._taken(taking):
                    self._send(push, self.targets(peer.link.node, entries[-1].node))
            except LoremeshError:  # a fetch gets what it built on, or shows what is wrong
                self._missed(peer)
            finally:
                peer.backlog -= size

    def _start_taking(self, arrival: wire.Push | wire.Packed) -> Future[list[Indexed]]:
        """Queue arrived commits on the vault's thread at once, so that they keep their order."""

        def is_known(node: str) -> bool:
            return self._membership.roster.may_write(node)

        def take(vault: Vault) -> list[Indexed]:
            if isinstance(arrival, wire.Packed):
                return vault.take_stored(arrival.tips, is_known)
            return vault.take_bundle(Bundle(arrival.commits, arrival.blobs), is_known)

        return self._worker.post(take)

    async def _taken(self, taking: Future[list[Indexed]]) -> list[Indexed]:
        if entries := await asyncio.wrap_future(taking):
            me = self._membership.identity.id
            self.saw_a_twin |= any(e.node == me and e.time > self._started for e in entries)
            self._worker.post(partial(self._report, [entry.id for entry in entries]))
        return entries

    async def _keep_up(self, peer: Peer, attachments: bool) -> None:
        """Catch up with a peer whenever it may be ahead, waiting longer after each failure."""
        wait = 0.0
        with peer.link.contained():
            while True:
                await peer.behind[attachments].wait()
                peer.behind[attachments].clear()
                try:
                    await self._catch_up(peer, attachments)
                    wait = 0.0
                except (LoremeshError, OSError) as error:
                    may_pass = isinstance(
                        error, RequestRefusedError | LinkClosedError | IncompleteError
                    )
                    if wait > 1 or not may_pass:
                        self._complain(peer, str(error) or "it stalled")
                    wait = min(wait * 2 + 0.25, _LONGEST_RETRY_SECONDS)
                    await asyncio.sleep(wait)
                    peer.behind[attachments].set()

    def _complain(self, peer: Peer, trouble: str | None) -> None:
        if trouble and trouble != peer.trouble:
            name = self._membership.roster.label(peer.link.node)
            log.warning("Cannot sync from %s: %s", name, trouble)
        peer.trouble = trouble

    async def _catch_up(self, peer: Peer, attachments: bool) -> None:
        if attachments:
            async with self._turn[False]:  # they build on the notes, so those come first
                pass
        if not attachments and peer.missed_a_push:
            async with self._turn[False]:
                peer.missed_a_push = False
                await self._fetch(peer, attachments=False)
            # The push may have been an attachment's, which only a pulse would show.
            self.heard(peer, await peer.link.ask(wire.PulseRequest(), wire.Pulse))
        if not (pulse := peer.pulse):
            return
        lacks = partial(_lacks, pulse.attachments if attachments else pulse.notes)
        while await self._worker.call(lacks):
            async with self._turn[attachments]:
                moved = not await self._worker.call(lacks) or await self._fetch(peer, attachments)
            if not moved and await self._worker.call(lacks):
                raise IncompleteError("it does not send what it says it has")
        if not await self._worker.call(partial(_lacks, pulse.notes + pulse.attachments)):
            if not pulse.is_partial or self._must_go_first():
                await self._stop_waiting()
            self._complain(peer, tree_mismatch(pulse, await self.pulse()))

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

    async def _fetch(self, peer: Peer, attachments: bool) -> bool:
        """Ask a peer for what we lack and take it in. Return whether anything was new."""
        landmarks = await self._worker.call(Vault.landmarks)
        with closing(self._worker.vault.incoming()) as incoming:
            async with asyncio.timeout(_STALL_SECONDS) as stall:

                def take_chunk(chunk: wire.Chunk) -> None:
                    incoming.take(chunk.data, chunk.blob_size)
                    peer.transfer = incoming.received, max(chunk.total, incoming.received)
                    stall.reschedule(self._loop.time() + _STALL_SECONDS)

                try:
                    want = wire.Want(landmarks, attachments)
                    arrival = await peer.link.ask(want, wire.Message, take_chunk)
                finally:
                    peer.transfer = None
            if isinstance(arrival, wire.Packed):
                await self._unpack(peer, incoming)
            elif not isinstance(arrival, wire.Push):
                raise PeerError("it answered another question")
        if entries := await self._taken(self._start_taking(arrival)):
            self.tell(self.targets(peer.link.node, None))
        return bool(entries)

    async def _unpack(self, peer: Peer, incoming: Incoming) -> None:
        await self._worker.call(Vault.export_now)  # it may build on those
        try:
            await incoming.finish()
        except StoreError as error:
            peer.link.send(wire.PackRefused())
            self.check_store_soon()
            raise PeerError(f"its pack was refused: {error}") from None


def _pulse_of(vault: Vault, peers: frozenset[str]) -> wire.Pulse:
    tips = vault.tips()
    notes, attachments = ([tip.id for tip in tips if tip.heavy is lane] for lane in (False, True))
    return wire.Pulse(notes, attachments, vault.tree(), peers, vault.awaits_peer)


def _lacks(commits: list[str], vault: Vault) -> bool:
    return vault.lacks(commits)


def tree_mismatch(theirs: wire.Pulse, ours: wire.Pulse) -> str | None:
    """Say what is wrong if two nodes have the same edits but different trees."""
    same_edits = (theirs.notes, theirs.attachments) == (ours.notes, ours.attachments)
    if same_edits and theirs.tree != ours.tree:
        return (
            "it has the same edits as this node but another tree. Run the same Loremesh release "
            "on both; if they do, stop each, delete its index.db and start it"
        )
    return None
