"""The peers that the vault syncs with, and the pulses that tell them what this node has."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from node.mesh.transport.link import Link
from node.mesh.trust.members import Membership
from node.waiting import wait_until_set
from protocol import wire
from protocol.errors import LoremeshError
from protocol.relay import relay_targets
from vault.vault import Plan, Vault
from vault.worker import Worker

_PULSE_SECONDS, _GATHER_SECONDS = 30, 0.005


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


class Peers(dict[str, Peer]):
    """Each peer, by its node's id."""

    def __init__(self, membership: Membership, worker: Worker) -> None:
        self._membership, self._worker = membership, worker
        self._owed: set[str] = set()  # peers that are due a pulse
        self._has_news = asyncio.Event()

    async def send_pulses(self) -> None:
        """Send each peer a pulse when it is owed one, and all of them one when it is quiet."""
        while True:
            if await wait_until_set(self._has_news, _PULSE_SECONDS):
                await asyncio.sleep(_GATHER_SECONDS)
            else:
                self._owed.update(self)
            self._has_news.clear()
            owed, self._owed = self._owed, set()
            if owed:
                with suppress(LoremeshError):  # the vault says why it is paused
                    self.send(await self.pulse(), list(owed))

    def tell(self, nodes: list[str]) -> None:
        """Send these peers a pulse soon."""
        if nodes:
            self._owed.update(nodes)
            self._has_news.set()

    def tell_all(self) -> None:
        self.tell(list(self))

    def send(self, message: wire.Frame, nodes: list[str]) -> None:
        data = wire.encode(message) if nodes else b""
        for node in nodes:
            if peer := self.get(node):
                peer.link.send(data)

    def targets(self, sender: str, author: str | None) -> list[str]:
        """Choose the peers to pass on to, of those that neither sender nor author reaches."""
        peers_of = {n: p.pulse.peers if p.pulse else frozenset() for n, p in self.items()}
        return relay_targets(self._membership.identity.id, sender, author, peers_of)

    async def pulse(self) -> wire.Pulse:
        pulse = await self._worker.call(partial(pulse_of, peers=frozenset(self)))
        return replace(pulse, is_damaged=self._worker.damage.done())

    async def counted_pulse(self) -> wire.Pulse:
        """Make a pulse that also says how many files are not on this disk as they should be."""
        unwritten, awaited = await self._worker.call(lambda v: (v.unwritten(), v.count_awaited()))
        return replace(await self.pulse(), unwritten=len(unwritten), awaited=awaited)

    async def hear_erased_on(self, peer: Peer, pulse: wire.Pulse) -> None:
        """Note who has carried out the erasures, and pass that on if it is news."""
        nodes, sender = pulse.erased_on, peer.link.node
        if not self._membership.roster.may_write(sender):
            nodes &= {sender}
        if await self._worker.call(lambda vault: vault.hear_erased_on(nodes, pulse.erasures)):
            self.tell_all()


def pulse_of(vault: Vault, peers: frozenset[str]) -> wire.Pulse:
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


def tree_mismatch(theirs: wire.Pulse, ours: wire.Pulse) -> str | None:
    """Say what is wrong if two nodes have the same edits but different trees."""
    if theirs.tips == ours.tips and len({theirs.tree, ours.tree} - {None}) > 1:
        return (
            "it has the same edits as this node but another tree. Run the same Loremesh release "
            "on both; if they do, stop each, delete its index.db and start it"
        )
    return None
