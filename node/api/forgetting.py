"""The local API's operations that take bytes out of history."""

import asyncio
import os
from base64 import b64decode
from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from node.api.operations import Json, Operation, path_in_vault
from node.api.when import read_moment
from node.daemon import scrub
from node.daemon.node import Node
from node.daemon.parts import Parts
from node.daemon.status import yet_to_erase
from node.home import Home
from node.mesh.wait_for_sync import agree
from protocol import limits
from protocol.errors import LoremeshError
from vault.vault import SET_ASIDE, Erasure, Search, Vault, spellings

_PATHS_NAMED, _PEERS_SECONDS = 10, 15
_FETCHED_BYTES = limits.GIB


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


async def erase(
    node: Node, path: str | None = None, text: str | None = None, dry_run: bool = False
) -> Json:
    """Erase the past versions of a path, or those that hold a text, which is given in base64."""
    parts, root = await node.parts(), node.config.vault_in(node.home)
    parts.membership.require_writer("erase")
    if (text is None) == (not path):
        raise LoremeshError("Give a path or a text.")
    secret, chosen = None if text is None else _decoded(text), path_in_vault(node, path or "")
    await parts.worker.idle(rescan=True, with_open_files=False)
    search, unsearched = await _search(parts, secret) if secret else (None, 0)
    texts = search.texts if search else ()
    copies = await asyncio.to_thread(_copies, node.home, parts.worker.vault, texts) if texts else []

    def sign(vault: Vault) -> Erasure:
        if not search:
            vault.log(chosen, 1)  # which says so if history has no such path
        return vault.erase(search, chosen, dry_run=dry_run)

    erasure = await parts.worker.call(sign)
    if erasure.present:
        more = f" and {len(erasure.present) - _PATHS_NAMED} more"
        names = ", ".join(erasure.present[:_PATHS_NAMED]) + more * (
            len(erasure.present) > _PATHS_NAMED
        )
        raise LoremeshError(f"The text is still in {names}. Take it out there first.")
    waiting = []
    if erasure.commit:
        with suppress(LoremeshError, TimeoutError):  # whoever has not finished is named
            await parts.worker.idle(with_open_files=False)
            async with asyncio.timeout(_PEERS_SECONDS):
                await agree(parts.membership, parts.health, parts.replication)
        waiting = yet_to_erase(parts, await parts.worker.call(Vault.erased_on))
    elif copies and not dry_run:
        await asyncio.to_thread(parts.worker.vault.purge_beside, texts)
    holds = await parts.worker.call(Vault.holds)
    return {
        "versions": sum(erasure.paths.values()),
        "paths": erasure.paths,
        "copies": copies,
        "held": await asyncio.to_thread(_left_alone, root, holds, texts) if texts else [],
        "unsearched": unsearched,
        "commit": erasure.commit,
        "yet_to_erase": waiting,
        "dry_run": dry_run,
    }


async def _search(parts: Parts, text: bytes) -> tuple[Search, int]:
    """Search history. Also returns how many versions that left out.

    Each member searches its own once one version is named. So those that this node lacks are
    fetched only if no other has the text, the smallest first, and are dropped again.
    """
    worker = parts.worker
    search = await worker.call(lambda vault: vault.search_for(text))
    await asyncio.to_thread(search.run)
    sizes = await worker.call(Vault.unfetched)
    if not sizes or (await worker.call(lambda vault: vault.erase(search, dry_run=True))).paths:
        return search, len(sizes)
    blobs = sorted(sizes, key=sizes.__getitem__)
    blobs = blobs[: bisect(list(accumulate(map(sizes.__getitem__, blobs))), _FETCHED_BYTES)]
    came = set(blobs) - await parts.replication.fetcher.obtain(blobs)
    await asyncio.to_thread(search.run)
    pruning = await worker.call(lambda vault: vault.drop_again(came - search.hits().keys()))
    await asyncio.to_thread(worker.vault.free, pruning)
    return search, len(sizes) - len(came)


def _decoded(text: str) -> bytes:
    try:
        data = b64decode(text, validate=True)
    except ValueError:
        raise LoremeshError("The text must be given in base64.") from None
    shortest, longest = limits.SHORTEST_ERASED_BYTES, limits.ERASED_BYTES
    if len(data) < shortest:
        raise LoremeshError(f"Give at least {shortest} bytes of text, or too much would match.")
    if max(map(len, spellings(data))) > longest:
        raise LoremeshError(f"The text is over {longest} bytes. Give a part that nothing else has.")
    return data


def _copies(home: Home, vault: Vault, texts: Collection[bytes]) -> list[str]:
    """What else in this node's home loses the texts: backups, logs and earlier histories."""
    return _names(home.path, [*scrub.files_with(home, texts), *vault.earlier_with(texts)])


def _left_alone(root: Path, held: Iterable[str], texts: Collection[bytes]) -> list[str]:
    """The files in the vault that have the texts and do not sync: held, or set aside."""
    found = []
    for path in [*(root / spelling for spelling in held), *(root / SET_ASIDE).rglob("*")]:
        with suppress(OSError):  # it may be held as it cannot be read
            if scrub.holds(path, texts):
                found.append(path)
    return _names(root, found)


def _names(folder: Path, paths: Iterable[Path]) -> list[str]:
    names = (os.fsencode(path.relative_to(folder)) for path in paths)
    return sorted(name.decode(errors="backslashreplace") for name in names)


ACTING: list[Operation] = [prune, erase]
