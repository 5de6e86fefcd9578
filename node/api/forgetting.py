"""The local API's operations that take bytes out of history."""

import asyncio
from collections import Counter

from node.api.operations import Json, Operation
from node.api.when import read_moment
from node.daemon.node import Node
from protocol.errors import LoremeshError


async def prune(node: Node, older_than: str, dry_run: bool = False) -> Json:
    """Free this node's copies of large versions that were replaced or deleted before then."""
    parts, moment = await node.parts(), read_moment(older_than)
    if isinstance(moment, str):
        raise LoremeshError(f"{older_than} reads as a commit. Give a time, such as 90d.")
    pulses = {member: peer.pulse for member, peer in parts.replication.peers.items()}
    positions = {
        member: pulse.tips if (pulse := pulses.get(member)) else None
        for member in parts.membership.others
        if parts.membership.roster.may_write(member)
    }
    vault = parts.worker.vault
    pruning = await parts.worker.call(lambda _: vault.prune(moment, positions, dry_run=dry_run))
    if dry_run:
        freed = await asyncio.to_thread(vault.freeable, pruning)
    else:
        before = await parts.worker.history_bytes()
        await asyncio.to_thread(vault.free, pruning)
        freed = max(before - await parts.worker.history_bytes(), 0)
    return {
        "versions": len(pruning.versions),
        "bytes": freed,
        "paths": dict(Counter(edit.path for edit in pruning.versions).most_common()),
        "kept_for_merges": pruning.kept_for_merges,
        "dry_run": dry_run,
    }


ACTING: list[Operation] = [prune]
