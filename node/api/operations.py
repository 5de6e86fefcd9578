"""What the local API can do. The CLI and the dashboard both call these, by name."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

import msgspec

from node.api.reading import vault_path
from node.api.report_view import summary_of
from node.client import find_endpoint
from node.daemon.healing import has_a_source
from node.daemon.mirror import MirrorState
from node.daemon.node import Node
from node.daemon.status import status
from node.mesh.trust.members import find_member
from node.mesh.wait_for_sync import agree
from protocol import limits
from protocol.errors import LoremeshError
from protocol.membership import check_name
from vault.vault import Vault

Count = Annotated[int, msgspec.Meta(ge=1, le=100_000)]
Json = dict[str, Any]
_LINK_SECONDS = 10


async def invite(node: Node, read_only: bool = False) -> Json:
    parts = await node.parts()
    if not parts.membership.is_member:
        raise LoremeshError("This node was removed from its mesh. Start anew: loremesh leave")
    code = parts.invitations.issue(read_only=read_only)
    seconds, addresses = limits.INVITATION_SECONDS, node.addresses()
    return {"code": code, "seconds": seconds, "addresses": addresses, "read_only": read_only}


async def invitations(node: Node) -> Json:
    return {"invitations": (await node.parts()).invitations.listed(), "addresses": node.addresses()}


async def cancel_invitation(node: Node, code: str) -> Json:
    (await node.parts()).invitations.cancel(code)
    return {"cancelled": code}


async def join(node: Node, code: str, at: str | None = None) -> Json:
    await node.join(code, at)
    parts = await node.parts()
    await parts.mesh.first_contact(_LINK_SECONDS)
    roster, read_only = parts.membership.roster, parts.membership.is_read_only
    return {"members": list(map(roster.label, roster.members)), "read_only": read_only}


async def leave(node: Node) -> Json:
    parts = await node.parts()
    untold = [] if parts.links or not parts.membership.is_member else parts.membership.others
    await node.leave()
    return {"id": (await node.parts()).me, "old_id": parts.me, "told": not untold}


async def remove(node: Node, member: str) -> Json:
    membership = (await node.parts()).membership
    if (removed := find_member(membership.roster, member)) == membership.identity.id:
        raise LoremeshError("That is this node. To take it out of the mesh: loremesh leave")
    name = membership.roster.label(removed)
    membership.sign(membership.roster.removal(removed))
    return {"removed": name, "id": removed}


async def rename(node: Node, name: str) -> Json:
    parts = await node.parts()
    parts.membership.sign(parts.membership.roster.rename(check_name(name)))
    node.change_config(name=name)
    parts.worker.vault.rename_node(name)
    return {"name": name}


async def check(node: Node, member: str, fix: bool = False) -> Json:
    parts = await node.parts()
    subject = find_member(parts.membership.roster, member)
    opened, repairs = await parts.health.check(subject, parts.links.route_to(subject), fix=fix)
    outcome = {"repaired": repairs.done, "failed": repairs.failed}
    return {**summary_of(opened), **outcome, "report": opened.signed}


async def reports(node: Node, member: str | None = None, limit: Count = 20) -> Json:
    parts = await node.parts()
    roster = parts.membership.roster
    rows = parts.health.archive.history(member and find_member(roster, member), limit)
    return {
        "reports": [
            msgspec.structs.asdict(row)
            | {"subject": roster.label(row.subject), "checker": roster.label(row.checker)}
            | {"subject_id": row.subject, "checker_id": row.checker}
            for row in rows
        ]
    }


async def sync(node: Node, timeout: Annotated[float, msgspec.Meta(gt=0)] = 600) -> Json:
    parts = await node.parts()
    label = parts.membership.roster.label
    try:
        async with asyncio.timeout(timeout):
            tree, peers = await agree(parts.membership, parts.health, parts.replication)
    except TimeoutError:
        raise LoremeshError(
            f"Not in sync after {timeout:g} seconds. See: loremesh status"
        ) from None
    others = [member for member in parts.membership.others if member not in peers]
    return {
        "tree": tree,
        "peers": list(map(label, peers)),
        "not_connected": list(map(label, others)),
    }


async def held(node: Node) -> object:
    return await (await node.parts()).worker.call(Vault.list_held)


async def release(
    node: Node, path: str | None = None, deletions: bool = False, shown: str | None = None
) -> Json:
    if bool(path) + deletions + bool(shown) != 1:
        raise LoremeshError("Give one of a path, --deletions and --shown. See: loremesh held")
    chosen = path and path_in_vault(node, path)
    return {"released": await _change_holds(node, lambda vault: vault.release(chosen, shown))}


async def undo_held(node: Node, shown: Annotated[str, msgspec.Meta(min_length=1)]) -> Json:
    return {"undone": await _change_holds(node, lambda vault: vault.undo_held(shown))}


async def _change_holds(node: Node, change: Callable[[Vault], list[str]]) -> list[str]:
    """Act on the folder as it is now, and wait until that has had its effect."""
    worker = (await node.parts()).worker
    await worker.idle(rescan=True, with_open_files=False)
    paths = await worker.call(change)
    await worker.idle(with_open_files=False)
    return paths


async def rebind(node: Node) -> Json:
    await node.rebind()
    return {"vault": str(node.config.vault_in(node.home))}


async def mirror(
    node: Node, url: str | None = None, off: bool = False, rewrite: bool = False
) -> MirrorState:
    """Set the mirror, turn it off or rewrite it. With no arguments, push to it now."""
    if sum([url is not None, off, rewrite]) > 1:
        raise LoremeshError("Give only one of a URL, --off and --rewrite.")
    if rewrite:
        await node.mirror.rewrite()
    elif url is None and not off:
        await node.mirror.push_now()
    else:
        await node.mirror.point_at(url)
        node.change_config(mirror=url)
    return node.mirror.state


async def check_store(node: Node) -> Json:
    """Check the store. A damaged one is set aside once a member can send its own."""
    parts = await node.parts()
    worker, can_heal = parts.worker, has_a_source(parts.replication)
    if not worker.damage.done():
        await worker.check_store_now()
    return {"damaged": worker.damage.done(), "healing": worker.damage.done() and can_heal}


async def announce(node: Node, kind: Literal["note"], text: str) -> Json:
    """Put a line in the feed of live events."""
    node.feed.add(kind, text[:2000], node.config.name)
    return {}


async def dashboard(node: Node) -> Json:
    endpoint = find_endpoint(node.home)
    return {
        "url": f"{endpoint.url}/#token={endpoint.token}",
        "api": endpoint.url,
        "token": endpoint.token,
    }


async def feed(node: Node) -> Json:
    return {"events": list(node.feed.recent)}


Operation = Callable[..., Awaitable[object]]
READING: list[Operation] = [status, reports, held, feed, invitations]
ACTING: list[Operation] = [
    invite,
    cancel_invitation,
    join,
    leave,
    remove,
    rename,
    check,
    sync,
    release,
    undo_held,
    rebind,
    mirror,
    check_store,
    announce,
    dashboard,
]


def path_in_vault(node: Node, typed: str) -> str:
    return vault_path(node.config.vault_in(node.home), typed)
