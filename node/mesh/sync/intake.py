"""Hands the commits that peers send, pushed or fetched, to the vault's thread."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future

from node.mesh.sync.fetcher import Fetcher
from node.mesh.sync.peers import Peer
from node.mesh.trust.members import Membership
from vault.exchange.vouching import Vouching
from vault.vault import Bundle, Indexed, Logged, Vault
from vault.worker import Worker

_REPORTED_COMMITS = 20  # of one arrival, the latest
Taking = Future[tuple[list[Indexed], bool]]  # the new commits, and whether any blob is wanted


class Intake:
    def __init__(
        self,
        membership: Membership,
        worker: Worker,
        fetcher: Fetcher,
        on_commits: Callable[[list[Logged]], None],
    ) -> None:
        self._membership, self._worker, self._fetcher = membership, worker, fetcher
        self._on_commits = on_commits
        self.saw_a_twin = False
        self._started = time.time_ns()
        self._loop = asyncio.get_running_loop()

    def vouching(self, peer: Peer, *, is_push: bool) -> Vouching | None:
        is_writer = self._membership.roster.is_writer
        return None if is_writer(peer.link.node) else Vouching(is_writer, is_push=is_push)

    def start(self, bundle: Bundle, vouching: Vouching | None) -> Taking:
        """Queue arrived commits on the vault's thread at once, so that they keep their order."""

        def is_known(node: str) -> bool:
            return self._membership.roster.may_write(node)

        def take(vault: Vault) -> tuple[list[Indexed], bool]:
            sifted = vouching.sift(bundle) if vouching else bundle
            return vault.take_bundle(sifted, is_known), vault.wants_blobs()

        return self._worker.post(take)

    async def finish(self, peer: Peer, taking: Taking) -> list[Indexed]:
        entries, wants_blobs = await asyncio.wrap_future(taking)
        if entries:
            if wants_blobs:
                self._fetcher.wake(peer.link.node)
            me = self._membership.identity.id
            self.saw_a_twin |= any(e.node == me and e.time > self._started for e in entries)
            self.report([entry.id for entry in entries])
        return entries

    def report(self, commits: list[str]) -> None:
        """Describe new commits to whoever watches. Any thread may call it."""

        def describe(vault: Vault) -> None:
            recent = vault.describe(commits[-_REPORTED_COMMITS:])
            self._loop.call_soon_threadsafe(self._on_commits, recent)

        self._worker.post(describe)
