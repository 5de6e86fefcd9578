"""The links to other members, and what each may carry."""

import asyncio
import logging
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from node.config import Config
from node.mesh.health.exchange import CHECK_SECONDS, Health
from node.mesh.sync.replication import Replication
from node.mesh.transport.addresses import AddressBook, is_loopback, join_address
from node.mesh.transport.dialer import Dialer
from node.mesh.transport.discovery import Discovery
from node.mesh.transport.link import Link, RequestRefusedError, SendChunk
from node.mesh.transport.listener import Listener
from node.mesh.transport.pairing import Invitations
from node.mesh.trust.members import Membership
from protocol import wire
from protocol.errors import LoremeshError
from protocol.reports import Opened
from protocol.signing import Signed
from protocol.versions import WIRE_VERSION, mismatch
from vault.worker import Worker

log = logging.getLogger("mesh")
PeerState = Literal["connected", "offline", "quarantined", "incompatible"]
_CROSSING_SECONDS = 3  # two links this close together are both sides dialling at once


class Mesh:
    def __init__(
        self,
        config: Config,
        membership: Membership,
        health: Health,
        worker: Worker,
        discovery: Discovery,
        book: AddressBook,
        port: socket.socket,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self.membership, self.health, self._worker, self._tasks = membership, health, worker, tasks
        self._discovery, self._book, self._port = discovery, book, port
        self.me = membership.identity.id
        self.links: dict[str, Link] = {}
        self.replication = Replication(membership, worker, tasks)
        self.invitations = Invitations(membership, lambda: health.spec_version)
        if discovery.keeps_to_loopback:
            book.keep_to_loopback()
        self.dialer = Dialer(membership, book, discovery, config.peers, self.links, self.serve)
        self.on_event: Callable[[str, str], None] = lambda kind, text: None
        self._met_a_twin = False
        self._running: asyncio.Task[None] | None = None
        self._pulses: dict[Link, wire.Pulse] = {}  # also from links that may not sync yet
        self._following: set[Link] = set()  # those that are being asked for their spec
        self._states: dict[str, PeerState] = {}
        self._announced = health.spec_version
        self._unsaved, self._has_met = asyncio.Event(), asyncio.Event()
        membership.on_change, health.on_report = self._roster_changed, self._report_came
        discovery.on_change = self._network_changed
        discovery.is_anyone_missing = lambda: len(self.links) < len(membership.others)

    async def run(self) -> None:
        self._running = asyncio.current_task()
        self._discovery.advertise(self.me)
        listener = Listener(self.membership, self.invitations, self.serve)
        try:
            async with asyncio.TaskGroup() as tasks:
                for part in (listener.run(self._port), self.dialer.run(), self.replication.run()):
                    tasks.create_task(part)
                try:
                    await self._remember_addresses()
                finally:
                    for link in self.links.values():
                        link.close("this node is stopping")
        finally:
            for node in list(self.replication.peers):
                self.replication.remove(node)
            self._book.save()

    @property
    def has_a_twin(self) -> bool:
        return self._met_a_twin or self.replication.saw_a_twin

    async def first_contact(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._has_met.wait()

    def state(self, node: str) -> PeerState:
        if not (link := self.links.get(node)):
            return "offline"
        if self.incompatibility(link):
            return "incompatible"
        latest = self.health.latest.get(node)
        if not latest or latest.opened.report.serial < link.hello.reports.get(node, 0):
            return "offline"  # for the moment that its latest report takes to come
        return "quarantined" if latest.verdict.is_quarantined else "connected"

    def incompatibility(self, link: Link) -> str | None:
        name = self.membership.roster.label(link.node)
        if link.hello.wire != WIRE_VERSION:
            return (
                f"{name} speaks wire version {link.hello.wire} and this node {WIRE_VERSION}. "
                "Upgrade Loremesh on the older one."
            )
        return mismatch(name, link.hello.spec_version, self.health.spec_version)

    def relay_for(self, node: str) -> str | None:
        """A peer that syncs with a member to which we have no link."""
        peers = self.replication.peers.items()
        return next((n for n, peer in peers if peer.pulse and node in peer.pulse.peers), None)

    def route_to(self, node: str) -> Link | None:
        """None for this node itself."""
        if node == self.me:
            return None
        if not (link := self.links.get(node) or self.links.get(self.relay_for(node) or "")):
            raise LoremeshError(f"{self.membership.roster.label(node)} is offline.")
        if reason := self.incompatibility(link):
            raise LoremeshError(reason)
        return link

    async def serve(self, link: Link) -> None:
        link.is_node_stopping = lambda: bool(self._running and self._running.cancelling())
        with link.contained():
            await link.greet(hello := self._hello())
            if link.node == self.me:
                self._met_a_twin |= link.hello.instance != self._discovery.instance
            elif not self.membership.is_member and link.node in self.membership.others:
                # Its roster may show that whoever removed this node had no right to.
                self.membership.add((await link.expect(wire.Members)).records)
            elif self._admit(link):
                await self._carry(link, hello)

    async def _carry(self, link: Link, hello: wire.Hello) -> None:
        try:
            link.send(wire.Members(self.membership.roster.records))
            if hello.spec_version != self.health.spec_version:
                link.send(self._hello())
            self._greeted(link)
            reason = await link.run(self)
            log.debug("The link to %s closed: %s", link.node, reason)
        finally:
            self._pulses.pop(link, None)
            if self.links.get(link.node) is link:
                del self.links[link.node]
                self._book.stored.last_contact[link.node] = time.time()
                self._review()
                self.dialer.wake()

    def notice(self, link: Link, message: wire.Notice) -> None:
        peer = self.replication.peers.get(link.node)
        match message:
            case wire.Hello():
                link.hello = message
                self._greeted(link)
            case wire.Members():
                self.membership.add(message.records)
            case wire.Addresses():
                for node in message.of.keys() & set(self.membership.others):
                    local = is_loopback(link.remote_host)
                    self._book.heard_of(node, message.of[node], over_loopback=local)
                self._unsaved.set()
                self.dialer.wake()
            case wire.Health() if not self.incompatibility(link):
                self.health.take(message.report, link)
            case wire.Pulse():
                self._pulses[link] = message
                if peer:
                    self.replication.heard(peer, message)
            case wire.Push() if peer:
                self.replication.pushed(peer, message)
            case wire.PackRefused():
                self.replication.check_store_soon()

    async def answer(self, link: Link, question: wire.Question, send: SendChunk) -> wire.Answer:
        if self.incompatibility(link):
            raise RequestRefusedError("it is incompatible with this node")
        match question:
            case wire.CheckRequest() if question.subject == self.me:
                return await self.health.answer(question, link.node)
            case wire.CheckRequest():
                onward = self.links.get(question.subject)
                if not onward or question.checker != link.node or self.incompatibility(onward):
                    raise RequestRefusedError("it is offline")
                async with asyncio.timeout(CHECK_SECONDS):
                    return await onward.ask(question, wire.Checked)
            case wire.SpecRequest():
                return await self.health.answer_spec()
        if not (peer := self.replication.peers.get(link.node)):
            raise RequestRefusedError(
                "it does not sync with this node, as one of the two is quarantined"
            )
        if isinstance(question, wire.Want):
            return await self.replication.answer(question, peer, send)
        if question.wait:
            try:
                await self._worker.idle(rescan=question.rescan)
            except LoremeshError:
                raise RequestRefusedError(wire.PAUSED) from None
        return await self.replication.pulse()

    def _hello(self) -> wire.Hello:
        return wire.Hello(
            wire=WIRE_VERSION,
            spec_version=self.health.spec_version,
            instance=self._discovery.instance,
            listen=self._discovery.listen,
            port=self._port.getsockname()[1],
            time=time.time(),
            reports=self.health.serials(),
        )

    def _admit(self, link: Link) -> bool:
        if link.node not in self.membership.others or not self.membership.is_member:
            return False
        if old := self.links.get(link.node):
            crossed = link.since - old.since < _CROSSING_SECONDS and old.dialled != link.dialled
            # Both ends must keep the same one: that which the lower id dialled.
            if (
                crossed
                and old.hello.instance == link.hello.instance
                and old.dialled == (self.me < link.node)
            ):
                return False
            old.close("a newer link replaced it")
        self.links[link.node] = link
        if not link.dialled:
            host = link.hello.listen or link.remote_host
            if is_loopback(link.remote_host) or not is_loopback(host):
                self._book.linked(link.node, join_address(host, link.hello.port))
        self._book.stored.last_contact[link.node] = time.time()
        self._unsaved.set()
        return True

    def _greeted(self, link: Link) -> None:
        if not self.incompatibility(link):
            link.send(
                wire.Addresses({node: self._book.of(node) for node in self.membership.others})
            )
            for report in self.health.newer_than(link.hello.reports):
                link.send(wire.Health(report))
            self.health.outdate(link.hello.reports.get(self.me, 0))
            if self.health.wants_spec(link.hello.spec_version) and link not in self._following:
                self._following.add(link)
                self._tasks.create_task(self._follow_spec(link))
        self._review()

    async def _follow_spec(self, link: Link) -> None:
        asked_for = None
        with link.contained():
            while asked_for != link.hello.spec_version:  # it may move on while we ask
                if self.health.wants_spec(asked_for := link.hello.spec_version):
                    await self.health.follow_spec(link)
        self._following.discard(link)

    def _review(self) -> None:
        """Start or stop syncing on each link, as versions and scores now stand."""
        is_sound = not self.health.own.verdict.is_quarantined
        for node in {*self.membership.others, *self.replication.peers}:
            state = self.state(node)
            link = self.links[node] if state == "connected" and is_sound else None
            peer = self.replication.peers.get(node)
            if peer and peer.link is not link:
                self.replication.remove(node)
            if link and (not peer or peer.link is not link):
                self.replication.add(link, self._pulses.get(link))
            if state != self._states.get(node, "offline"):
                self._states[node] = state
                self._has_met.set()
                self._tell_user("peer", f"{self.membership.roster.label(node)} is {state}")

    def _roster_changed(self, records: list[Signed]) -> None:
        others = self.membership.others
        for node, link in list(self.links.items()):
            if node in others and self.membership.is_member:
                link.send(wire.Members(records))
            else:
                del self.links[node]
                # It is told, so that it can tell its user; from here on it is not listened to.
                link.close_after(wire.Members(records), "it is no longer a member")
        roster = self.membership.roster
        self._tell_user("roster", f"Members: {', '.join(map(roster.label, roster.members))}")
        if not others:
            self._worker.post(lambda vault: vault.peer_was_heard())
        self._review()
        self.dialer.wake(afresh=True)

    def _report_came(self, opened: Opened, source: Link | None) -> None:
        if self.health.spec_version != self._announced:
            self._announced = self.health.spec_version
            for link in self.links.values():
                link.send(self._hello())
                self._greeted(link)
        targets = set(self.links)
        if source:
            relayed = self.replication.targets(source.node, opened.subject_id)
            targets = (targets - self.replication.peers.keys() | set(relayed)) - {source.node}
        for node in targets - {opened.subject_id}:
            if not self.incompatibility(self.links[node]):
                self.links[node].send(wire.Health(opened.signed))
        self._review()
        name = self.membership.roster.label(opened.subject_id)
        self.on_event("report", f"{name} scores {opened.report.verdict.score}")

    def _network_changed(self) -> None:
        for link in self.links.values():
            host = link.local_host.partition("%")[0]
            if host and not is_loopback(host) and host not in self._discovery.hosts:
                link.close("this machine's address changed")
        self.dialer.wake(afresh=True)

    def _tell_user(self, kind: str, text: str) -> None:
        log.info("%s", text)
        self.on_event(kind, text)

    async def _remember_addresses(self) -> None:
        while True:
            await self._unsaved.wait()
            self._unsaved.clear()
            self._book.save()
            await asyncio.sleep(1)
