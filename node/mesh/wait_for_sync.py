"""Waits until this node and every connected peer hold the same tree, on disk."""

import asyncio

from node.mesh.mesh import Mesh
from node.mesh.sync.replication import Peer, tree_mismatch
from node.mesh.transport.link import LinkClosedError, RequestRefusedError
from protocol import wire
from protocol.errors import LoremeshError
from vault.worker import Worker

_ROUND_SECONDS = 0.05


async def agree(mesh: Mesh, worker: Worker) -> tuple[str, list[str]]:
    """Returns the tree, and the peers that hold it."""
    replication, rescan = mesh.replication, True
    while True:
        if mesh.health.own.verdict.is_quarantined:
            raise LoremeshError(
                "This node is quarantined, so it does not sync. See: loremesh check"
            )
        peers = list(replication.peers.values())
        before = None if rescan else await replication.pulse()
        asking = asyncio.gather(*(_pulse_when_idle(mesh, peer, rescan) for peer in peers))
        _, pulses = await asyncio.gather(worker.idle(rescan=rescan), asking)
        ours = await replication.pulse()
        for peer, pulse in zip(peers, pulses, strict=True):
            if pulse and (mismatch := tree_mismatch(pulse, ours)):
                name = mesh.membership.roster.label(peer.link.node)
                raise LoremeshError(f"Cannot sync with {name}: {mismatch}.")
        is_steady = before == ours and not (peers and ours.is_partial)
        if is_steady and all(pulse and _position(pulse) == _position(ours) for pulse in pulses):
            return ours.tree, [peer.link.node for peer in peers]
        if not rescan:
            replication.tell(list(replication.peers))
            await asyncio.sleep(_ROUND_SECONDS)
        rescan = False


def _position(pulse: wire.Pulse) -> object:
    return pulse.notes, pulse.attachments, pulse.is_partial


async def _pulse_when_idle(mesh: Mesh, peer: Peer, rescan: bool) -> wire.Pulse | None:
    try:
        pulse = await peer.link.ask(wire.PulseRequest(wait=True, rescan=rescan), wire.Pulse)
    except LinkClosedError:
        return None
    except RequestRefusedError as error:
        if str(error) != wire.PAUSED:
            return None
        name = mesh.membership.roster.label(peer.link.node)
        raise LoremeshError(
            f"Sync is paused on {name}. `loremesh status` there says why."
        ) from None
    mesh.replication.heard(peer, pulse)
    return pulse
