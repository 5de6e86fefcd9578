"""What a node does about a damaged store: it gives it up only for a member's copy."""

import asyncio
from typing import NoReturn

from node.home import Home
from node.mesh.sync.replication import Replication
from vault.worker import DamagedStoreError, Worker

_LOOK_SECONDS = 0.1


def has_a_source(replication: Replication) -> bool:
    """Whether a connected peer has a whole history, as far as it knows."""
    pulses = (peer.pulse for peer in replication.peers.values())
    return any(pulse and not pulse.is_partial and not pulse.is_damaged for pulse in pulses)


async def heal_when_possible(worker: Worker, replication: Replication) -> NoReturn:
    """Raise DamagedStoreError once there is damage and a source, to have the store set aside."""
    damage = await asyncio.wrap_future(worker.damage)
    while not has_a_source(replication):
        await asyncio.sleep(_LOOK_SECONDS)
    raise DamagedStoreError(damage)


def remedy(home: Home, *, has_members: bool) -> str:
    """Say what the owner can do about damage while no peer has a copy."""
    by_hand = (
        f"top the node and restore {home.store} from a backup; or move it away, and history "
        "starts again from the notes as they are."
    )
    if has_members:
        return f"It is fetched again once a member with a copy connects. If none will, s{by_hand}"
    return f"No member has a copy. S{by_hand}"
