"""What `status` says: this node, each member, the vault, and whatever needs attention."""

import os
import time
from collections.abc import Container, Iterator
from typing import Any, Literal

import msgspec

from node.config import load_config
from node.daemon.healing import remedy
from node.daemon.mirror import MirrorState
from node.daemon.node import Node
from node.daemon.parts import Parts
from node.mesh.sync.losses import unasked
from protocol.conditions import PAUSES, Pause
from protocol.errors import LoremeshError
from protocol.scoring import FLAG_BELOW, QUARANTINE_BELOW
from protocol.versions import RELEASE, SPEC_VERSION, spell
from vault.vault import Summary

SKEW_SECONDS = 60
_UNTIL = f"does not sync until it scores {QUARANTINE_BELOW} again"


class Row(msgspec.Struct, kw_only=True):
    name: str
    id: str
    label: str  # the name, made unique
    state: str
    role: Literal["writer", "read-only"]
    release: str | None = None  # of Loremesh; for a peer, at the last contact
    spec_version: str | None = None
    paused: Pause | None = None  # why its sync is, if it is
    score: int | None = None
    phases: dict[str, int] = {}
    report_age: float | None = None


class Own(Row, kw_only=True):
    port: int
    pid: int
    workspace: str
    last_maintenance: float | None
    mdns: bool
    mdns_trouble: str | None


class Peer(Row, kw_only=True):
    last_contact: float | None
    address: str | None
    relayed_by: str | None
    clock_skew: float | None
    seen_by_mdns: bool
    dial_failure: str | None
    receiving: tuple[int, int] | None


class Status(msgspec.Struct):
    node: Own
    peers: list[Peer]
    vault: Summary
    attention: list[str]
    mirror: MirrorState


async def status(node: Node) -> Status:
    parts = await node.parts()
    vault = await parts.worker.summary()
    own = Own(
        **_row(parts, parts.me),
        state=_own_state(parts),
        release=RELEASE,
        port=node.port,
        pid=os.getpid(),
        workspace=str(node.config.workspace_in(node.home)),
        last_maintenance=node.steward.last_maintenance,
        mdns=node.config.mdns,
        mdns_trouble=node.discovery.trouble,
    )
    others = parts.membership.others if parts.membership.is_member else []
    peers = sorted((_peer(node, parts, other) for other in others), key=lambda peer: peer.label)
    mirror = node.mirror.state_after(vault.erasures)
    attention = [
        *_about_this_node(node, parts, own),
        *_about_settings(node),
        *_about_peers(parts, peers),
        *_about_vault(vault),
        *_about_bytes(parts, vault),
        *_about_mirror(mirror),
    ]
    return Status(own, peers, vault, attention, mirror)


def _row(parts: Parts, member: str) -> dict[str, Any]:
    """Gather the fields of `Row` for a member."""
    roster = parts.membership.roster
    row: dict[str, Any] = {
        "name": roster.known[member].name,
        "id": member,
        "label": roster.label(member),
        "role": "writer" if roster.may_write(member) else "read-only",
    }
    is_own = member == parts.me
    row["paused"] = parts.worker.pause_cause if is_own else parts.links.condition(member).paused
    if latest := parts.health.latest.get(member):
        row["spec_version"] = spell(latest.opened.evidence.spec_version)
        row["score"], row["phases"] = latest.verdict.score, latest.verdict.phases
        row["report_age"] = max(time.time() - latest.opened.report.time, 0)
    if link := parts.links.get(member):
        row["spec_version"] = spell(link.hello.spec_version)
    return row


def _own_state(parts: Parts) -> str:
    has_no_rules = parts.health.spec_version[0] != SPEC_VERSION[0]
    if has_no_rules and all(map(parts.links.incompatibility, parts.links.values())):
        return "incompatible"
    return "quarantined" if parts.health.own.verdict.is_quarantined else "ok"


def _peer(node: Node, parts: Parts, member: str) -> Peer:
    link = parts.links.get(member)
    relay = None if link else parts.links.relay_for(member)
    return Peer(
        **_row(parts, member),
        state=parts.links.state(member),
        release=node.book.stored.releases.get(member),
        last_contact=time.time() if link else node.book.stored.last_contact.get(member),
        address=link.remote_host if link else None,
        relayed_by=parts.membership.roster.label(relay) if relay else None,
        clock_skew=link.skew if link else None,
        seen_by_mdns=any(sighting.node == member for sighting in node.discovery.sightings.values()),
        dial_failure=None if link else parts.dialer.failures.get(member),
        receiving=parts.replication.fetcher.progress(member),
    )


def _about_this_node(node: Node, parts: Parts, own: Own) -> Iterator[str]:
    if not parts.membership.is_member or (parts.dialer.removed_by and not parts.links):
        yield "This node was removed from its mesh. To come back: loremesh leave, then join again"
    if parts.worker.damage.done():
        step = remedy(node.home, has_members=bool(parts.membership.others))
        yield f"The store is damaged, though not the notes in the vault. {step}"
    if parts.has_a_twin:
        yield (
            "Another running node has this node's key, as after cloning a machine. On the copy, "
            "get a new key with `loremesh leave`, then join again."
        )
    if parts.health.own.opened.evidence.files.no_workspace:
        yield (
            f"The workspace {own.workspace} is missing or empty, so this node is quarantined and "
            "does not sync until it is back. See: loremesh check"
        )
    elif parts.health.own.verdict.is_quarantined:
        effect = f"is quarantined and {_UNTIL}"
        yield f"This node scores {own.score}, so it {effect}. See: loremesh check"
    elif parts.health.own.verdict.has_lost_memory:
        yield "This node has lost a memory file, and can bring it back. See: loremesh check"
    elif (own.score or 0) < FLAG_BELOW:
        yield f"This node's memory is degraded: it scores {own.score}. See: loremesh check"
    if parts.health.spec_version[0] != SPEC_VERSION[0]:
        yield (
            f"This workspace declares MEMORY_SPEC {own.spec_version}, and this release has rules "
            f"only for {SPEC_VERSION[0]}.x. Upgrade Loremesh, or correct the Version line."
        )
    refused = node.refused_join and node.refused_join.reason_with(parts.health.spec_version)
    for reason in filter(None, [refused, *parts.invitations.incompatible_joiners()]):
        yield f"A join was refused as incompatible: {reason}"
    if node.discovery.trouble:
        yield node.discovery.trouble


def _about_settings(node: Node) -> Iterator[str]:
    try:
        if load_config(node.home) != node.config:
            yield "The settings in config.toml have changed. Restart the node to use them."
    except (LoremeshError, OSError) as error:
        yield f"The settings in config.toml cannot be read, so a restart would fail. {error}"


def _about_peers(parts: Parts, peers: list[Peer]) -> Iterator[str]:
    for peer in peers:
        latest = parts.health.latest.get(peer.id)
        if peer.state == "incompatible":
            yield parts.links.incompatibility(parts.links[peer.id]) or ""
        elif latest and latest.opened.evidence.files.no_workspace:
            yield (
                f"{peer.label}'s workspace is missing, so it is quarantined and does not sync "
                "until that is back. On that machine, see: loremesh check"
            )
        elif latest and latest.verdict.has_lost_memory and not latest.verdict.is_quarantined:
            yield f"{peer.label} has lost a memory file. On that machine, see: loremesh check"
        elif peer.score is not None and peer.score < FLAG_BELOW:
            effect = (
                f"is quarantined and {_UNTIL}"
                if parts.health.latest[peer.id].verdict.is_quarantined
                else "is degraded"
            )
            step = f"See: loremesh check {peer.id[:8]}"
            yield f"{peer.label} scores {peer.score}, so it {effect}. {step}"
        if peer.paused:
            yield (
                f"Sync is paused on {peer.label}, as {PAUSES[peer.paused]}. "
                "On that machine, see: loremesh status"
            )
        if abs(skew := peer.clock_skew or 0) > SKEW_SECONDS:
            yield (
                f"{peer.label}'s clock is {abs(skew):.0f} s {'ahead' if skew > 0 else 'behind'}, "
                "which can change who wins a conflict. Turn on time sync on both."
            )
        if trouble := parts.replication.trouble(peer.id):
            yield f"Cannot sync from {peer.label}: {trouble}"
    label = parts.membership.roster.label
    for kept, removed in parts.membership.roster.disputes:
        yield (
            f"{label(kept)} and {label(removed)} removed each other. This node heard {label(kept)} "
            "first and keeps it. If that is the wrong one, remove it too."
        )


def _about_mirror(mirror: MirrorState) -> Iterator[str]:
    if mirror.trouble:
        yield f"Cannot mirror to {mirror.url}: {mirror.trouble} See: loremesh mirror"
    elif mirror.state == "behind":
        yield "The mirror has edits that have not reached this node. See: loremesh mirror"
    if mirror.needs_rewrite:
        yield "The mirror's history may still hold what was erased. See: loremesh mirror"
    if mirror.left_out:
        yield f"Files left out of the mirror: {len(mirror.left_out)}. See: loremesh mirror"


def _about_vault(vault: Summary) -> Iterator[str]:
    yield from filter(None, [vault.paused, vault.watch_trouble, vault.ignore_trouble])
    if vault.awaits_peer:
        yield "Files found in the vault wait until the mesh's history has come from a member."
    for path, fault in vault.unmerged.items():
        yield f"{path} cannot be merged, because of {fault}. Its versions are safe. See node.log"
    if vault.conflicts:
        yield f"Conflicts to review: {vault.conflicts}. See: loremesh conflicts"
    if vault.held:
        yield f"Files held back: {vault.held}. See: loremesh held"


def yet_to_erase(parts: Parts, erased_on: Container[str] | None) -> list[str]:
    """Name the members that are not known to have carried out every erasure."""
    roster = parts.membership.roster
    return [roster.label(m) for m in roster.members if erased_on is not None and m not in erased_on]


def _about_bytes(parts: Parts, vault: Summary) -> Iterator[str]:
    if names := yet_to_erase(parts, vault.erased_on):
        yield f"Yet to erase: {', '.join(names)}. Each does so when it next syncs."
    if vault.awaited and not parts.replication.fetcher.may_get_more():
        waits = f"Files that wait for bytes which no connected member has: {vault.awaited}."
        away = map(parts.membership.roster.label, unasked(parts.membership, parts.replication))
        whom = ", ".join(away)
        yield f"{waits} Connect {whom}, or remove any that is gone for good." if whom else waits
