"""Moves commits between nodes. A save is pushed at once; `catch_up` fetches what a push misses."""

import asyncio
from collections.abc import Callable

from node.mesh.sync.answers import Answers
from node.mesh.sync.catch_up import CatchUp
from node.mesh.sync.fetcher import Fetcher
from node.mesh.sync.intake import Intake, Taking
from node.mesh.sync.peers import Peer, Peers
from node.mesh.transport.link import Link
from node.mesh.trust.members import Membership
from protocol import limits, wire
from protocol.commits import Commit
from protocol.errors import LoremeshError
from vault.vault import Bundle, Logged
from vault.worker import Worker

_SMALLEST_CHARGE = 256 * limits.KIB  # so that a flood of tiny pushes fills the backlog too


class Replication:
    def __init__(
        self,
        membership: Membership,
        worker: Worker,
        tasks: asyncio.TaskGroup,
        on_commits: Callable[[list[Logged]], None],
    ) -> None:
        self._worker, self._tasks = worker, tasks
        self.peers, self.fetcher = Peers(membership, worker), Fetcher(worker, tasks)
        self.intake = Intake(membership, worker, self.fetcher, on_commits)
        self.answers = Answers(worker, self.peers, self.fetcher)
        self._catch_up = CatchUp(membership, worker, self.peers, self.intake, self.fetcher)
        self._erased: tuple[list[str], frozenset[str]] = [], frozenset()  # as peers were last told
        self._loop = asyncio.get_running_loop()

    def add(self, link: Link, pulse: wire.Pulse | None) -> None:
        """Start to sync over a link. `pulse` is the last that it brought."""
        self.peers[link.node] = peer = Peer(link)
        peer.task = self._tasks.create_task(self._catch_up.keep_up(peer))
        self.fetcher.add(link)
        self.peers.tell_all()
        if pulse:
            self.heard(peer, pulse)

    def remove(self, node: str) -> None:
        if task := self.peers.pop(node).task:
            task.cancel()
        self.fetcher.remove(node)
        self.peers.tell_all()

    def trouble(self, node: str) -> str | None:
        """Say why commits or blobs do not come from a peer, if they do not."""
        peer = self.peers.get(node)
        return (peer.trouble or self.fetcher.trouble(node)) if peer else None

    def heard(self, peer: Peer, pulse: wire.Pulse) -> None:
        """Keep a peer's pulse, and fetch whatever it shows that we lack."""
        if peer.pulse:  # we may have counted on it to reach those that it has now lost
            self.peers.tell(list((peer.pulse.peers - pulse.peers) & self.peers.keys()))
        if not peer.pulse or pulse.erasures != peer.pulse.erasures:
            peer.may_be_pushed_to = not pulse.erasures
        peer.pulse = pulse
        self.fetcher.heard(peer.link.node, pulse.stock)
        peer.behind.set()

    def check_store_soon(self) -> None:
        self._worker.check_store()

    def announce(self, commits: list[Commit]) -> None:
        """Push this node's new commits to its peers. Called on the vault's thread.

        With none, it has gained blobs, which peers may be waiting for.
        """
        if not commits:
            erased = self._worker.vault.last_erasures(), self._worker.vault.erased_on()
            if erased != self._erased:
                self._erased = erased
                self._loop.call_soon_threadsafe(self.peers.tell_all)
            self._loop.call_soon_threadsafe(self.answers.restocked)
            return
        bundle = self._worker.vault.bundle(commits) if self.peers else None
        self._loop.call_soon_threadsafe(self._publish, bundle)
        self.intake.report([commit.id for commit in commits])

    def _publish(self, bundle: Bundle | None) -> None:
        if bundle:
            self._push(wire.Push(bundle.commits, bundle.blobs), list(self.peers))
        else:
            self.peers.tell_all()

    def _push(self, push: wire.Push, nodes: list[str]) -> None:
        """Send a push, but only a pulse to a peer that may have an erasure which we have not."""
        ready = [node for node in nodes if (peer := self.peers.get(node)) and peer.may_be_pushed_to]
        self.peers.send(push, ready)
        self.peers.tell([node for node in nodes if node not in ready])

    def pushed(self, peer: Peer, push: wire.Push) -> None:
        """Take in a peer's push or, if too many are waiting, fetch it later."""
        size = max(sum(map(len, push.commits + push.blobs)), _SMALLEST_CHARGE)
        if peer.backlog + size > limits.BACKLOG_BYTES:
            self._missed(peer)
        else:
            peer.backlog += size
            vouching = self.intake.vouching(peer, is_push=True)
            taking = self.intake.start(Bundle(push.commits, push.blobs), vouching)
            self._tasks.create_task(self._take_push(peer, push, size, taking))

    async def _take_push(self, peer: Peer, push: wire.Push, size: int, taking: Taking) -> None:
        with peer.link.contained():
            try:
                if entries := await self.intake.finish(peer, taking):
                    self._push(push, self.peers.targets(peer.link.node, entries[-1].node))
            except LoremeshError:  # a fetch gets what it built on, or shows what is wrong
                self._missed(peer)
            finally:
                peer.backlog -= size

    def _missed(self, peer: Peer) -> None:
        peer.missed_a_push = True
        peer.behind.set()
