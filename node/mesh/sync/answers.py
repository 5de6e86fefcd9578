"""Answers what peers ask of the vault: commits, blobs and pulses."""

import asyncio

from node.mesh.sync.fetcher import Fetcher
from node.mesh.sync.peers import Peer, Peers
from node.mesh.transport.link import RequestRefusedError, SendChunk
from protocol import wire
from protocol.errors import LoremeshError
from vault.vault import StoreError
from vault.worker import Worker


class Answers:
    def __init__(self, worker: Worker, peers: Peers, fetcher: Fetcher) -> None:
        self._worker, self._peers, self._fetcher = worker, peers, fetcher
        self._fetchers: set[str] = set()  # peers that asked for blobs since we last gained any

    async def answer(
        self,
        question: wire.Want | wire.Fetch | wire.Seek | wire.PulseRequest,
        peer: Peer,
        send: SendChunk,
    ) -> wire.Answer:
        match question:
            case wire.Want():
                return await self._next_bundle(question, peer)
            case wire.Fetch():
                return await self._send_blobs(question, peer, send)
            case wire.Seek():
                return await self._lacking(question)
            case wire.PulseRequest():
                return await self._pulse(question)

    async def until_idle(self, *, rescan: bool) -> None:
        """Wait until all that was seen is committed, and all that can be had is written."""
        await self._fetcher.rest()
        await self._worker.idle(rescan=rescan)

    def restocked(self) -> None:
        """Tell the peers that asked for blobs that this node has gained some."""
        self._peers.tell(list(self._fetchers))
        self._fetchers.clear()

    async def _next_bundle(self, want: wire.Want, peer: Peer) -> wire.Push:
        """Some of the commits that a peer lacks."""
        erasures = want.erasures
        if (landmarks := want.landmarks) is not None:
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
            self.restocked()
        try:
            while parts := await asyncio.to_thread(next, messages, None):
                if self._peers.get(peer.link.node) is not peer:
                    raise RequestRefusedError("it has stopped syncing with this node")
                await send(parts)
        except StoreError:
            self._worker.check_store()
            raise
        return wire.Fetched(lacking)

    async def _lacking(self, seek: wire.Seek) -> wire.Fetched:
        """Say which blobs are not here, once each file that may hold one has been read."""
        try:
            await self._worker.idle(with_open_files=False)
        except LoremeshError:
            raise RequestRefusedError(wire.PAUSED) from None
        return wire.Fetched(list(await self._worker.call(lambda vault: vault.lacking(seek.blobs))))

    async def _pulse(self, request: wire.PulseRequest) -> wire.Pulse:
        if not request.wait:
            return await self._peers.pulse()
        try:
            await self.until_idle(rescan=request.rescan)
        except LoremeshError:
            raise RequestRefusedError(wire.PAUSED) from None
        return await self._peers.counted_pulse()
