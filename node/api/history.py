"""The local API's operations on history: reading it, settling a conflict and going back."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal, TypeVar

import msgspec

from node.api.operations import Count, Json, Operation, path_in_vault
from node.api.reading import Reading, moment_of
from node.daemon.node import Node
from node.mesh.trust.members import find_member
from protocol.errors import LoremeshError
from vault.vault import (
    BEFORE,
    Changed,
    Diff,
    Edit,
    Keep,
    Log,
    Names,
    Note,
    Proposal,
    Review,
    Vault,
    Versions,
)

T = TypeVar("T")
Choices = list[int | Literal["both"] | None]
Lines = Annotated[int, msgspec.Meta(ge=0, le=1_000_000)]


async def _on_vault(node: Node, job: Callable[[Vault, Reading], T]) -> T:
    parts, root = await node.parts(), node.config.vault_in(node.home)
    roster = parts.membership.roster
    call = parts.replication.fetcher.call_with_bytes
    return await call(lambda vault: job(vault, Reading(vault.archive, root, roster)))


async def _comparing(
    node: Node, job: Callable[[Vault, Reading], T], changes: Callable[[T], Sequence[Changed]]
) -> T:
    """Fetch the versions that a comparison lacks, and do without those that no peer has."""
    fetcher, asked = (await node.parts()).replication.fetcher, set[str]()
    while True:
        found = await _on_vault(node, job)
        if not (lacking := {b for change in changes(found) for b in change.lacking} - asked):
            return found
        asked |= lacking
        await fetcher.obtain(lacking)


async def _changing(node: Node, job: Callable[[Vault, Reading], T]) -> T:
    """What is saved now must be in history before it is replaced, and the result on disk after."""
    worker = (await node.parts()).worker
    await worker.idle(rescan=True, with_open_files=False)
    result = await _on_vault(node, job)
    await worker.idle(with_open_files=False)
    return result


async def log(
    node: Node, path: str = "", limit: Count = 50, since: str | None = None, paths: Count = 50
) -> Log:
    return await _on_vault(node, lambda _, reading: reading.log(path, limit, since, paths))


async def diff(
    node: Node,
    path: str = "",
    at: str | None = None,
    limit: Count = 2000,
    context: Lines | None = None,
) -> Diff:
    return await _comparing(
        node, lambda _, reading: reading.diff(path, at, limit, context), lambda diff: diff.changes
    )


async def show(node: Node, path: str, at: str | None = None) -> Note:
    """Find a note as it is now or was `at` a moment. The server streams its bytes."""
    return await _on_vault(node, lambda vault, reading: vault.stored(reading.show(path, at)))


async def versions(
    node: Node, path: str, at: str | None = None, limit: Count = 50, context: Lines = 3
) -> object:
    """List a note's versions, merged texts too, with what one of them changed."""
    path, commit = path_in_vault(node, path), at and _commit(at)

    def find(vault: Vault, reading: Reading) -> Versions | None:
        if found := vault.archive.versions(path, commit, limit, context):
            reading.name(*found.versions)
        return found

    note = await _comparing(node, find, lambda found: [found.change] if found else [])
    return note or {"folder": path}


async def paths(node: Node, query: str = "", limit: Count = 50) -> Names:
    """Find the paths in history, deleted ones too, that hold every word of the query."""
    return await _on_vault(node, lambda vault, _: vault.archive.by_name(query, limit))


async def texts(node: Node, query: str, limit: Count = 50) -> Json:
    """Find notes by their text. It reads a few at a time, so that no save waits for it."""
    worker = (await node.parts()).worker
    found: list[object] = []
    unread = [path for path, _ in await worker.call(Vault.paths)] if query.strip() else []
    while unread and len(found) <= limit:
        some, count = await worker.call(lambda vault: vault.archive.by_text(query, unread))
        found += some
        del unread[:count]
    return {"paths": found[:limit], "more": len(found) > limit}


async def conflicts(node: Node, path: str | None = None, texts: bool = True) -> Json:
    return await _on_vault(node, lambda _, reading: reading.conflicts(path, texts))


async def review(
    node: Node,
    path: str,
    keep: str | None = None,
    whole: bool = False,
    choices: Choices | None = None,
    seen: str | None = None,
    context: Lines | None = None,
) -> Review:
    """Give a note's clashes, and what `resolve` would do with the same arguments."""
    path, asked = path_in_vault(node, path), await _keep(node, keep, whole, choices, seen)

    def find(vault: Vault, reading: Reading) -> Review:
        found = vault.archive.review(path, asked, context)
        reading.name(*(side for clash in found.clashes for side in clash.sides))
        return found

    return await _on_vault(node, find)


async def resolve(
    node: Node,
    path: str,
    keep: str | None = None,
    whole: bool = False,
    choices: Choices | None = None,
    seen: str | None = None,
) -> Json:
    """End a conflict. `keep` is a node, a version's commit, or "both"."""
    path, asked = path_in_vault(node, path), await _keep(node, keep, whole, choices, seen)
    done = await _changing(node, lambda vault, _: vault.resolve(path, *asked))
    return {"resolved": path, "commit": done.commit, "steps": done.steps}


async def _keep(
    node: Node, keep: str | None, whole: bool, choices: Choices | None, seen: str | None
) -> Keep:
    roster = (await node.parts()).membership.roster
    if whole and keep in (None, "both"):
        raise LoremeshError("--whole takes one version of the note, so give --keep NODE.")
    if keep and choices is not None:
        raise LoremeshError("Keep one side of every clash, or choose for each; not both.")

    def pick(versions: list[Edit]) -> Edit | None:
        if keep is None or keep == "both":
            return None
        chosen = [v for v in versions if len(keep) >= 7 and v.commit.startswith(keep)]
        if not chosen:
            author = find_member(roster, keep, among={version.node for version in versions})
            chosen = [version for version in versions if version.node == author]
        return chosen[-1]

    return Keep(pick if keep else None, whole, choices, seen)


async def restore(
    node: Node,
    path: str = "",
    at: str | None = None,
    to: str | None = None,
    dry_run: bool = False,
    seen: str | None = None,
) -> object:
    path, moment, to = path_in_vault(node, path), moment_of(at), to and path_in_vault(node, to)
    if moment is not None:
        return await _go_back(
            node, lambda vault: vault.archive.restoring(path, moment, to), to or path, dry_run, seen
        )
    if not dry_run and (undone := await _changing(node, lambda v, _: v.restore(path, None))):
        return {"restored": undone, "steps": [], "commit": None, "left": []}
    raise LoremeshError("Say which version to bring back, such as --at 10m. See: loremesh log")


async def undo(
    node: Node, at: str, path: str = "", dry_run: bool = False, seen: str | None = None
) -> object:
    """Take back what one commit did at or below a path, and keep what was done since."""
    path, commit = path_in_vault(node, path), _commit(at)
    return await _go_back(node, lambda v: v.archive.undoing(commit, path), None, dry_run, seen)


async def _go_back(
    node: Node,
    propose: Callable[[Vault], Proposal],
    top: str | None,
    dry_run: bool,
    seen: str | None,
) -> object:
    """`seen` is what a dry run gave, so that nothing is done that it did not show."""

    def go(vault: Vault, _: Reading) -> object:
        proposal = propose(vault)
        if seen not in (None, proposal.seen):
            raise LoremeshError("The notes have changed since, so nothing was done. Look again.")
        return proposal.unmade() if dry_run else vault.carry_out(proposal, top)

    return await (_on_vault if dry_run else _changing)(node, go)


def _commit(typed: str) -> str:
    if not isinstance(moment := moment_of(typed), str) or moment.endswith(BEFORE):
        raise LoremeshError(f"{typed} is not a commit. See: loremesh log")
    return moment


READING: list[Operation] = [log, diff, show, versions, paths, texts, conflicts, review]
ACTING: list[Operation] = [resolve, restore, undo]
