"""Serves the links to other members: greets each, and hands its messages to health or sync."""

import asyncio
import logging
import time
from collections.abc import Callable

from node.mesh.health.exchange import CHECK_SECONDS, Health
from node.mesh.links import Links, PeerState
from node.mesh.sync.replication import Replication
from node.mesh.transport.addresses import AddressBook, is_loopback, join_address
from node.mesh.transport.dialer import Dialer
from node.mesh.transport.discovery import Discovery
from node.mesh.transport.link import Link, RequestRefusedError, SendChunk
from node.mesh.transport.listener import Listener
from node.mesh.trust.members import Membership
from node.waiting import wait_until_set
from protocol import wire
from protocol.conditions import USUAL, Condition
from protocol.reports import Opened
from protocol.signing import Signed
from protocol.versions import LINK_VERSION, MERGE_VERSION, RELEASE

log = logging.getLogger("mesh")
_CONDITION_SECONDS = 2


class Mesh:
    def __init__(
        self,
        *,
        membership: Membership,
        health: Health,
        replication: Replication,
        links: Links,
        dialer: Dialer,
        discovery: Discovery,
        book: AddressBook,
        tasks: asyncio.TaskGroup,
        on_event: Callable[[str, str], None],
        condition: Callable[[], Condition],
    ) -> None:
        self._membership, self._health, self._replication = membership, health, replication
        self._links, self._dialer, self._discovery, self._book = links, dialer, discovery, book
        self._tasks, self._on_event, self._condition = tasks, on_event, condition
        self._me = membership.identity.id
        if discovery.keeps_to_loopback:
            book.keep_to_loopback()
        self.met_a_twin = False
        self._running: asyncio.Task[None] | None = None
        self._pulses: dict[Link, wire.Pulse] = {}  # also from links that may not sync yet
        self._told: dict[Link, dict[str, Condition]] = {}  # in the last hello to each
        self._states: dict[str, PeerState] = {}  # as the user was last told
        self._announced = health.spec_version
        self._has_met = asyncio.Event()

    async def run(self, listener: Listener) -> None:
        """Accept, dial and sync until cancelled."""
        self._running = asyncio.current_task()
        self._discovery.advertise(self._me)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(listener.run(self))
                tasks.create_task(self._dialer.run(self))
                tasks.create_task(self._replication.peers.send_pulses())
                tasks.create_task(self._keep_conditions_told())
                try:
                    await self._book.keep_saved()
                finally:
                    for link in self._links.values():
                        link.close("this node is stopping")
        finally:
            for node in list(self._replication.peers):
                self._replication.remove(node)
            self._book.save()

    def is_stopping(self) -> bool:
        return bool(self._running and self._running.cancelling())

    async def first_contact(self, seconds: float) -> None:
        """Wait, for at most this long, until some member has been met."""
        await wait_until_set(self._has_met, seconds)

    async def serve(self, link: Link) -> None:
        """Greet a new link and, if it leads to a member, carry its messages until it closes."""
        with link.contained():
            await link.greet(hello := self._hello())
            if link.node == self._me:
                self.met_a_twin |= link.hello.instance != self._discovery.instance
            elif not self._membership.is_member and link.node in self._membership.others:
                # Its roster may show that whoever removed this node had no right to.
                self._membership.add((await link.expect(wire.Members)).records)
            elif self._links.admit(link):
                self._note_address(link)
                await self._carry(link, hello)

    async def _carry(self, link: Link, hello: wire.Hello) -> None:
        try:
            self._told[link] = hello.conditions
            link.send(wire.Members(self._membership.roster.records))
            if hello.spec_version != self._health.spec_version:
                self._greet_again(link)
            self._greeted(link)
            reason = await link.run(self)
            log.debug("The link to %s closed: %s", link.node, reason)
        finally:
            self._pulses.pop(link, None)
            del self._told[link]
            if self._links.get(link.node) is link:
                del self._links[link.node]
                self._book.stored.last_contact[link.node] = time.time()
                self._review()
                self._dialer.wake()

    def notice(self, link: Link, message: wire.Notice) -> None:
        """Handle a message that needs no answer."""
        peer = self._replication.peers.get(link.node)
        match message:
            case wire.Hello():
                link.hello = message
                self._greeted(link)
            case wire.Members():
                self._membership.add(message.records)
            case wire.Addresses():
                for node in message.of.keys() & set(self._membership.others):
                    local = is_loopback(link.remote_host)
                    self._book.heard_of(node, message.of[node], over_loopback=local)
                self._book.save_soon()
                self._dialer.wake()
            case wire.Health() if not self._links.incompatibility(link):
                self._health.take(message.report, link)
            case wire.Pulse():
                self._pulses[link] = message
                if peer:
                    self._replication.heard(peer, message)
            case wire.Push() if peer:
                self._replication.pushed(peer, message)
            case wire.BytesRefused():
                self._replication.check_store_soon()

    async def answer(self, link: Link, question: wire.Question, send: SendChunk) -> wire.Answer:
        """Answer a peer's question, or refuse it."""
        if self._links.incompatibility(link):
            raise RequestRefusedError("it is incompatible with this node")
        match question:
            case wire.CheckRequest() if question.subject == self._me:
                return await self._health.answer(question, link.node)
            case wire.CheckRequest():
                onward = self._links.get(question.subject)
                if (
                    not onward
                    or question.checker != link.node
                    or self._links.incompatibility(onward)
                ):
                    raise RequestRefusedError("it is offline")
                if question.repairs:
                    self._health.require_writers(link.node)
                async with asyncio.timeout(CHECK_SECONDS):
                    return await onward.ask(question, wire.Checked)
            case wire.SpecRequest():
                return await self._health.answer_spec()
        if not (peer := self._replication.peers.get(link.node)):
            raise RequestRefusedError(
                "it does not sync with this node, as one of the two is quarantined"
            )
        return await self._replication.answers.answer(question, peer, send)

    def _hello(self) -> wire.Hello:
        return wire.Hello(
            wire=LINK_VERSION,
            merge=MERGE_VERSION,
            release=RELEASE,
            spec_version=self._health.spec_version,
            instance=self._discovery.instance,
            listen=self._discovery.listen,
            port=self._discovery.port,
            time=time.time(),
            reports=self._health.serials(),
            conditions=self._conditions(),
        )

    def _greet_again(self, link: Link) -> None:
        link.send(hello := self._hello())
        self._told[link] = hello.conditions

    def _conditions(self) -> dict[str, Condition]:
        """Ours and those of our links, which a member that syncs through us cannot ask."""
        every = {node: self._links.condition(node) for node in self._links}
        every[self._me] = self._condition()
        return {node: condition for node, condition in every.items() if condition != USUAL}

    async def _keep_conditions_told(self) -> None:
        while True:
            await asyncio.sleep(_CONDITION_SECONDS)
            conditions = self._conditions()
            for link, told in list(self._told.items()):
                if told != conditions:
                    self._greet_again(link)

    def _note_address(self, link: Link) -> None:
        if not link.dialled:
            host = link.hello.listen or link.remote_host
            if is_loopback(link.remote_host) or not is_loopback(host):
                self._book.linked(link.node, join_address(host, link.hello.port))
        self._book.stored.last_contact[link.node] = time.time()
        self._book.stored.releases[link.node] = link.hello.release
        self._book.save_soon()

    def _greeted(self, link: Link) -> None:
        """Send a peer the addresses and reports that it lacks, after a hello from either end."""
        if not self._links.incompatibility(link):
            link.send(
                wire.Addresses({node: self._book.of(node) for node in self._membership.others})
            )
            for report in self._health.newer_than(link.hello.reports):
                link.send(wire.Health(report))
            self._health.outdate(link.hello.reports.get(self._me, 0))
            self._health.follow_spec(link, self._tasks)
        self._review()

    def _review(self) -> None:
        """Start or stop syncing on each link, as versions and scores now stand."""
        is_sound = not self._health.own.verdict.is_quarantined
        for node in {*self._membership.others, *self._replication.peers}:
            state = self._links.state(node)
            link = self._links[node] if state == "connected" and is_sound else None
            peer = self._replication.peers.get(node)
            if peer and peer.link is not link:
                self._replication.remove(node)
            if link and (not peer or peer.link is not link):
                self._replication.add(link, self._pulses.get(link))
            if state != self._states.get(node, "offline"):
                self._states[node] = state
                self._has_met.set()
                self._tell_user("peer", f"{self._membership.roster.label(node)} is {state}")

    def roster_changed(self, records: list[Signed]) -> None:
        """Pass new records on to the members, and close the links to those that are no more."""
        others = self._membership.others
        for node, link in list(self._links.items()):
            if node in others and self._membership.is_member:
                link.send(wire.Members(records))
            else:
                del self._links[node]
                # It is told, so that it can tell its user; from here on it is not listened to.
                link.close_after(wire.Members(records), "it is no longer a member")
        roster = self._membership.roster
        self._tell_user("roster", f"Members: {', '.join(map(roster.label, roster.members))}")
        self._review()
        self._dialer.wake(afresh=True)

    def report_came(self, opened: Opened, source: Link | None) -> None:
        """Pass a node's report on, and act on its score. `source` is None for our own."""
        if self._health.spec_version != self._announced:
            self._announced = self._health.spec_version
            for link in self._links.values():
                self._greet_again(link)
                self._greeted(link)
        targets = set(self._links)
        if source:
            relayed = self._replication.peers.targets(source.node, opened.subject_id)
            not_syncing = targets - self._replication.peers.keys()
            targets = (not_syncing | set(relayed)) - {source.node}
        for node in targets - {opened.subject_id}:
            if not self._links.incompatibility(self._links[node]):
                self._links[node].send(wire.Health(opened.signed))
        self._review()
        name = self._membership.roster.label(opened.subject_id)
        self._on_event("report", f"{name} scores {opened.report.verdict.score}")

    def network_changed(self) -> None:
        """Close the links on addresses that this machine has lost, and dial afresh."""
        for link in self._links.values():
            host = link.local_host.partition("%")[0]
            if host and not is_loopback(host) and host not in self._discovery.hosts:
                link.close("this machine's address changed")
        self._dialer.wake(afresh=True)

    def _tell_user(self, kind: str, text: str) -> None:
        log.info("%s", text)
        self._on_event(kind, text)
