"""Waits until this node and every connected peer hold the same tree, on disk."""

import asyncio

from node.mesh.health.exchange import Health
from node.mesh.sync.peers import Peer, tree_mismatch
from node.mesh.sync.replication import Replication
from node.mesh.transport.link import LinkClosedError, RequestRefusedError
from node.mesh.trust.members import Membership
from protocol import wire
from protocol.errors import LoremeshError

_ROUND_SECONDS = 0.05


async def agree(
    membership: Membership, health: Health, replication: Replication
) -> tuple[str | None, list[str]]:
    """Wait until all hold the same tree. Return it, and the peers that hold it."""
    rescan, last = True, None
    while True:
        if health.own.verdict.is_quarantined:
            raise LoremeshError(
                "This node is quarantined, so it does not sync. See: loremesh check"
            )
        peers = list(replication.peers.values())
        before = None if rescan else await replication.peers.counted_pulse()
        asking = asyncio.gather(
            *(_pulse_when_idle(membership, replication, peer, rescan) for peer in peers)
        )
        _, pulses = await asyncio.gather(replication.answers.until_idle(rescan=rescan), asking)
        ours = await replication.peers.counted_pulse()
        for peer, pulse in zip(peers, pulses, strict=True):
            if pulse and (mismatch := tree_mismatch(pulse, ours)):
                name = membership.roster.label(peer.link.node)
                raise LoremeshError(f"Cannot sync with {name}: {mismatch}.")
        is_steady = before == ours and not (peers and ours.is_partial)
        if is_steady and all(pulse and _position(pulse) == _position(ours) for pulse in pulses):
            label = membership.roster.label
            everyone = {"This node": ours}
            everyone |= {label(p.link.node): it for p, it in zip(peers, pulses, strict=True) if it}
            # Blobs that one node has just gained may reach another in the next round.
            if not any(pulse.awaited for pulse in everyone.values()) or everyone == last:
                _require_written(everyone)
                return ours.tree, [peer.link.node for peer in peers]
            last = everyone
        if not rescan:
            replication.peers.tell_all()
            await asyncio.sleep(_ROUND_SECONDS)
        rescan = False


def _require_written(pulses: dict[str, wire.Pulse]) -> None:
    """Fail if any of these nodes has files that it could not write, or could not get."""
    if failures := [
        f"{name} could not write {_files(pulse.unwritten)}."
        for name, pulse in pulses.items()
        if pulse.unwritten
    ]:
        raise LoremeshError(f"Not in sync. {' '.join(failures)} `loremesh held` there says why.")
    if failures := [
        f"{name} waits for {_files(pulse.awaited)}."
        for name, pulse in pulses.items()
        if pulse.awaited
    ]:
        raise LoremeshError(
            f"Not in sync. {' '.join(failures)} No connected member can send the bytes. "
            "See: loremesh status"
        )


def _files(count: int) -> str:
    return f"{count} {'file' if count == 1 else 'files'}"


def _position(pulse: wire.Pulse) -> object:
    return pulse.tips, pulse.is_partial


async def _pulse_when_idle(
    membership: Membership, replication: Replication, peer: Peer, rescan: bool
) -> wire.Pulse | None:
    """Ask for a peer's pulse once it has nothing left to do. None if it has stopped syncing."""
    try:
        pulse = await peer.link.ask(wire.PulseRequest(wait=True, rescan=rescan), wire.Pulse)
    except LinkClosedError:
        return None
    except RequestRefusedError as error:
        if str(error) != wire.PAUSED:
            return None
        name = membership.roster.label(peer.link.node)
        raise LoremeshError(
            f"Sync is paused on {name}. `loremesh status` there says why."
        ) from None
    replication.heard(peer, pulse)
    if pulse.erasures:
        await replication.peers.hear_erased_on(peer, pulse)
    return pulse
