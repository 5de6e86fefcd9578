"""This node's findings, what the dashboard can do about a member's, and doing it here."""

from collections.abc import Callable
from typing import Literal

import msgspec

from node.api.operations import Json, Operation
from node.daemon.node import Node
from node.memory.adopt.fixes import Fixed, Option, helpful_options, make_fixes, restore_shrunk
from node.memory.write.losses import Losses
from protocol.repairs import cures_for


async def findings(node: Node) -> Json:
    """List this node's findings, and the files that only `restore_backup` brings back."""
    workspace = node.config.workspace_in(node.home)
    found = await node.steward.call(node.steward.upkeep.findings)
    losses = await node.steward.call(Losses(node.home, workspace).find)
    overwritten = [name for name, loss in losses.items() if loss.has_new_text]
    overwritten += [finding.file for finding in found if finding.rule == "file-shrank"]
    return {"findings": found, "overwritten": overwritten}


async def offers(node: Node, member: str) -> list[Option]:
    """The options of `check` that would help this member, and that can be used from here."""
    parts, workspace = await node.parts(), node.config.workspace_in(node.home)
    if not (latest := parts.health.latest.get(member)) or not latest.verdict.findings:
        return []
    verdict = latest.verdict
    if member == parts.me:
        return await node.steward.call(lambda: helpful_options(node.home, workspace, verdict))
    cures = set(cures_for(verdict)) - parts.links.condition(member).declines
    return ["fix"] if cures and not parts.membership.is_read_only else []


async def fix(node: Node, option: Literal["fix", "add-missing", "unsafe-fixes"]) -> Json:
    """Do what that option of `loremesh check` does on this machine, and check again."""
    home, name, workspace = node.home, node.config.name, node.config.workspace_in(node.home)
    return await _checked(node, lambda: make_fixes(home, workspace, name, [option], own=True))


async def restore_backup(node: Node, file: str) -> Json:
    """Undo the overwrite that the finding `file-shrank` or `file-lost` names."""
    workspace = node.config.workspace_in(node.home)
    return await _checked(node, lambda: restore_shrunk(node.home, workspace, file))


async def _checked(node: Node, change: Callable[[], Fixed]) -> Json:
    fixed = await node.steward.call(change)
    health = (await node.parts()).health
    health.observed(await node.steward.observe())
    verdict = health.own.verdict
    return msgspec.structs.asdict(fixed) | {"score": verdict.score, "findings": verdict.findings}


READING: list[Operation] = [findings]
ACTING: list[Operation] = [fix, restore_backup]
