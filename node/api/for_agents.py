"""The operations that an agent's tools call."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from node.api.note_changes import Comparer, by_note_and_writer
from node.api.operations import Operation
from node.api.when import read_moment
from node.daemon.node import Node
from protocol.news import Bookmark, News, NoteChange
from protocol.workspace_limits import COMPARED_SAVES
from vault.vault import Arrival, Arrivals, Vault

_NOTES_PER_JOB = 200  # so that saves are not kept waiting behind the comparisons


async def changes(node: Node, since: str = "", after: Bookmark | None = None) -> News:
    """What other members changed since a time or commit, or after the `end` of an earlier call."""
    parts, asked = await node.parts(), time.time()
    roster, bookmark = parts.membership.roster, after or Bookmark()
    moment = read_moment(since) if since else None
    names = {member.id: member.name for member in roster.members.values()}

    def list_saves(vault: Vault) -> Arrivals:
        is_known = bookmark.commit and not vault.lacks([bookmark.commit])
        start = moment or (bookmark.commit if is_known else bookmark.time)
        return vault.saves(start, but=parts.me, limit=COMPARED_SAVES)

    arrived = await parts.worker.call(list_saves)
    comparer = Comparer(arrived.saves, parts.me, names)

    def describe(groups: Sequence[list[Arrival]], vault: Vault) -> list[NoteChange]:
        return [comparer.describe(vault, saves, roster.label(saves[0].node)) for saves in groups]

    groups, found = by_note_and_writer(arrived.saves), []
    for first in range(0, len(groups), _NOTES_PER_JOB):
        found += await parts.worker.call(partial(describe, groups[first : first + _NOTES_PER_JOB]))
    # With no history yet there is no commit to mark, and all that comes later is new.
    end = Bookmark(arrived.last, asked) if arrived.last else bookmark
    return News(found, arrived.left_out, end)


async def sync_stopped(node: Node) -> dict[str, Any]:
    """Why a save made now would not go out, or null. Unlike `status`, it asks the vault nothing."""
    parts = await node.parts()
    reason = None
    if not parts.membership.is_member:
        reason = "This node was removed from its mesh. See: loremesh status"
    elif parts.health.own.verdict.is_quarantined:
        reason = "This node is quarantined. See: loremesh check"
    elif parts.worker.paused:
        reason = parts.worker.paused
    elif parts.membership.others and not parts.links:
        reason = "No other member is connected. It goes out when one is."
    return {"reason": reason}


READING: list[Operation] = [changes, sync_stopped]
