"""Finds the bytes that notes wait for and that no member has, and has the vault go on without."""

import asyncio
import random
from collections.abc import Collection
from contextlib import suppress
from typing import NoReturn

from node.mesh.sync.fetcher import STALL_SECONDS
from node.mesh.sync.peers import Peer
from node.mesh.sync.replication import Replication
from node.mesh.trust.members import Membership
from protocol import limits, wire
from protocol.errors import LoremeshError
from vault.vault import Vault
from vault.worker import Worker

_LOOK_SECONDS = 5.0


async def give_up_on_lost_bytes(
    membership: Membership, worker: Worker, replication: Replication
) -> NoReturn:
    while True:
        # Any member that can write may do it. Two that do so at once only repeat each other.
        await asyncio.sleep(_LOOK_SECONDS * random.uniform(0.5, 1.5))
        if not membership.is_read_only and not unasked(membership, replication):
            with suppress(LoremeshError, TimeoutError):  # a link or a vault has stopped
                await _look(membership, worker, replication)


def unasked(membership: Membership, replication: Replication) -> list[str]:
    """The members that may have anything, as they do not sync with this node now."""
    return [member for member in membership.others if member not in replication.peers]


async def _look(membership: Membership, worker: Worker, replication: Replication) -> None:
    if not replication.fetcher.has_each_refused_some():  # so an idle vault is not woken
        return
    if not (awaited := replication.fetcher.refused_by_all(await worker.call(Vault.awaited))):
        return
    nowhere = await worker.call(lambda vault: vault.in_doubt(awaited))
    peers = list(replication.peers.values())
    for peer in peers:
        nowhere = await _lacked_by(peer, nowhere)
    await worker.idle(with_open_files=False)
    if nowhere and {peer.link.node for peer in peers}.issuperset(membership.others):
        await replication.fetcher.obtain(await worker.call(lambda vault: vault.give_up(nowhere)))


async def _lacked_by(peer: Peer, blobs: Collection[str]) -> set[str]:
    lacked, ordered = set[str](), sorted(blobs)
    for start in range(0, len(ordered), limits.ASKED_BLOBS):
        question = wire.Seek(ordered[start : start + limits.ASKED_BLOBS])
        async with asyncio.timeout(STALL_SECONDS):
            lacked.update((await peer.link.ask(question, wire.Fetched)).lacking)
    return lacked.intersection(blobs)
