"""The node's status in Prometheus's text format. Imported at the first scrape, to save memory."""

from collections.abc import Iterator
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from node.daemon.status import Row, Status

_PEER_STATES = ("connected", "offline", "quarantined", "incompatible")


def scrape(status: Status) -> web.Response:
    body = generate_latest(_Snapshot(status))
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


@dataclass
class _Snapshot(Collector):
    status: Status

    def collect(self) -> Iterator[Metric]:
        yield from _of_this_node(self.status)
        yield from _of_members(self.status)


def _of_this_node(status: Status) -> Iterator[Metric]:
    vault, maintained = status.vault, status.node.last_maintenance
    for name, meaning, value in (
        ("attention", "Things that need a person, as status lists them.", len(status.attention)),
        ("members", "Members of the mesh, with this node.", len(status.peers) + 1),
        ("vault_files", "Files in the vault.", vault.files),
        ("vault_commits", "Commits in the vault's history.", vault.commits),
        ("vault_conflicts", "Conflicts to review.", vault.conflicts),
        ("vault_held_files", "Files that are held back from syncing.", vault.held),
        ("vault_pending_files", "Files waiting to be read or written.", vault.pending),
        ("vault_paused", "1 while sync is paused, as on a full disk.", bool(vault.paused)),
        ("last_maintenance_timestamp_seconds", "When maintenance last ran.", maintained),
    ):
        yield GaugeMetricFamily(f"loremesh_{name}", meaning, value)


def _of_members(status: Status) -> list[GaugeMetricFamily]:
    families = []

    def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
        family = GaugeMetricFamily(f"loremesh_{name}", meaning, labels=["node", "id", *labels])
        families.append(family)
        return family

    def add(family: GaugeMetricFamily, row: Row, value: float | None, *labels: str) -> None:
        if value is not None:
            family.add_metric([row.name, row.id, *labels], value)

    own = gauge("node_info", "The node that answers, with its state.", "state", "spec_version")
    add(own, status.node, 1, status.node.state, status.node.spec_version or "")
    score = gauge("score", "The score of a member's latest report, 0 to 100.")
    phases = gauge("phase_score", "The score of one phase, 0 to 100.", "phase")
    age = gauge("report_age_seconds", "The age of a member's latest report.")
    for row in (status.node, *status.peers):
        add(score, row, row.score)
        add(age, row, row.report_age)
        for phase, value in row.phases.items():
            add(phases, row, value, phase)
    states = gauge("peer_state", "1 for the state that a peer is in.", "state")
    contact = gauge("peer_last_contact_timestamp_seconds", "When a peer was last linked.")
    skew = gauge("peer_clock_skew_seconds", "How far a linked peer's clock is ahead.")
    paused = gauge("peer_paused", "1 while a peer says that its sync is paused.")
    for peer in status.peers:
        add(paused, peer, bool(peer.paused))
        add(contact, peer, peer.last_contact)
        add(skew, peer, peer.clock_skew)
        for state in _PEER_STATES:
            add(states, peer, peer.state == state, state)
    return families
