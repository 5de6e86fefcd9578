"""The link to each member, and how each member stands with this node."""

from typing import Literal

from node.mesh.health.exchange import Health
from node.mesh.sync.replication import Replication
from node.mesh.transport.link import Link
from node.mesh.trust.members import Membership
from protocol.conditions import USUAL, Condition
from protocol.errors import LoremeshError
from protocol.versions import mismatch, which_to_upgrade

PeerState = Literal["connected", "offline", "quarantined", "incompatible"]
_CROSSING_SECONDS = 3  # two links this close together are both sides dialling at once


class Links(dict[str, Link]):
    """The open links, by node. Only `Mesh` changes it."""

    def __init__(self, membership: Membership, health: Health, replication: Replication) -> None:
        self._membership, self._health, self._replication = membership, health, replication
        self._me = membership.identity.id

    def admit(self, link: Link) -> bool:
        """Make this the link to its node, unless that is no member or has a better link."""
        if link.node not in self._membership.others or not self._membership.is_member:
            return False
        if old := self.get(link.node):
            crossed = link.since - old.since < _CROSSING_SECONDS and old.dialled != link.dialled
            # Both ends must keep the same one: that which the lower id dialled.
            lower_id_dialled_old = old.dialled == (self._me < link.node)
            if crossed and old.hello.instance == link.hello.instance and lower_id_dialled_old:
                return False
            old.close("a newer link replaced it")
        self[link.node] = link
        return True

    def state(self, node: str) -> PeerState:
        if not (link := self.get(node)):
            return "offline"
        if self.incompatibility(link):
            return "incompatible"
        latest = self._health.latest.get(node)
        if not latest or latest.opened.report.serial < link.hello.reports.get(node, 0):
            return "offline"  # for the moment that its latest report takes to come
        return "quarantined" if latest.verdict.is_quarantined else "connected"

    def incompatibility(self, link: Link) -> str | None:
        """Say why the two ends' versions cannot share a mesh, if they cannot."""
        name = self._membership.roster.label(link.node)
        if reason := which_to_upgrade(name, link.hello.wire, link.hello.merge):
            return reason
        return mismatch(name, link.hello.spec_version, self._health.spec_version)

    def condition(self, node: str) -> Condition:
        """What a member says of itself: over its own link, or else through its relay."""
        link = self.get(node) or self.get(self.relay_for(node) or "")
        return link.hello.conditions.get(node, USUAL) if link else USUAL

    def relay_for(self, node: str) -> str | None:
        """Find a peer that syncs with a member to which we have no link; a writer, if any does."""
        peers = self._replication.peers.items()
        relays = [relay for relay, peer in peers if peer.pulse and node in peer.pulse.peers]
        return max(relays, key=self._membership.roster.is_writer, default=None)

    def route_to(self, node: str) -> Link | None:
        """Find the link to a member, or to a relay for it. None for this node itself."""
        if node == self._me:
            return None
        link = self.get(node)
        if not link and (relay := self.relay_for(node)):
            link = self.get(relay)
        if not link:
            raise LoremeshError(f"{self._membership.roster.label(node)} is offline.")
        if reason := self.incompatibility(link):
            raise LoremeshError(reason)
        return link
