"""Fetches the commits that a peer's pulse shows this node to lack, or that a push missed."""

import asyncio
import logging
from functools import partial

from node.mesh.sync.fetcher import STALL_SECONDS, Fetcher
from node.mesh.sync.intake import Intake
from node.mesh.sync.peers import Peer, Peers, pulse_of, tree_mismatch
from node.mesh.transport.link import LinkClosedError, RequestRefusedError
from node.mesh.trust.members import Membership
from protocol import wire
from protocol.errors import LoremeshError
from vault.vault import Bundle, Bundles, IncompleteError, Vault
from vault.worker import Worker

log = logging.getLogger("sync")
_LONGEST_RETRY_SECONDS = 30


class CatchUp:
    def __init__(
        self, membership: Membership, worker: Worker, peers: Peers, intake: Intake, fetcher: Fetcher
    ) -> None:
        self._membership, self._worker, self._peers = membership, worker, peers
        self._intake, self._fetcher = intake, fetcher
        self._turn = asyncio.Lock()  # so that no commit is fetched twice

    async def keep_up(self, peer: Peer) -> None:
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
            await self._peers.hear_erased_on(peer, pulse)
        ours, wants_blobs = level
        if wants_blobs:
            self._fetcher.wake(peer.link.node)
        if not pulse.is_partial or self._must_go_first():
            await self._stop_waiting()
        self._complain(peer, tree_mismatch(pulse, ours))

    def _must_go_first(self) -> bool:
        """Whether this node should be the first to stop waiting for a peer's history.

        If every member waits, none has more, and the lowest id starts.
        """
        peers = (self._peers.get(node) for node in self._membership.others)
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
            self._peers.tell_all()  # some may be waiting for this node in turn

    async def _fetch(self, peer: Peer) -> bool:
        """Take in the commits that we lack, bundle by bundle. Return whether any was new."""

        async def ask(landmarks: list[str] | None) -> Bundle:
            async with asyncio.timeout(STALL_SECONDS):
                push = await peer.link.ask(wire.Want(landmarks, erasures), wire.Push)
            return bundles.whole(Bundle(push.commits, push.blobs, push.has_more))

        bundles, vouching, moved = Bundles(), self._intake.vouching(peer, is_push=False), False
        erasures = await self._worker.call(Vault.last_erasures)
        bundle: Bundle | None = await ask(await self._worker.call(Vault.landmarks))
        try:
            while bundle:
                taking = self._intake.start(bundle, vouching)
                try:  # the peer makes the next while this one is checked
                    bundle = await ask(None) if bundle.has_more else None
                finally:
                    moved |= bool(await self._intake.finish(peer, taking))
                await self._worker.until_stored()
        finally:
            if moved:
                self._peers.tell(self._peers.targets(peer.link.node, None))
        return moved


def _once_level(tips: list[str], vault: Vault) -> tuple[wire.Pulse, bool] | None:
    """Our pulse and whether we want blobs, or None while we lack these tips.

    It is one job, as each peer's every pulse asks for it.
    """
    return None if vault.lacks(tips) else (pulse_of(vault, frozenset()), vault.wants_blobs())


def _lacks(commits: list[str], vault: Vault) -> bool:
    return vault.lacks(commits)
