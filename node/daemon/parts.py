"""Builds the parts of a node that depend on its key and its store, and joins them up."""

import asyncio
import logging
import socket
from collections.abc import Callable
from functools import partial

from node.config import Config
from node.daemon.feed import Event, Feed
from node.daemon.healing import heal_when_possible
from node.daemon.scrub import scrub
from node.daemon.steward import Steward
from node.home import Home
from node.mesh.health.exchange import Health
from node.mesh.health.reports import Archive
from node.mesh.links import Links
from node.mesh.mesh import Mesh
from node.mesh.sync.losses import give_up_on_lost_bytes
from node.mesh.sync.replication import Replication
from node.mesh.transport.addresses import AddressBook
from node.mesh.transport.dialer import Dialer
from node.mesh.transport.discovery import Discovery
from node.mesh.transport.invitations import Invitations
from node.mesh.transport.link import Link
from node.mesh.transport.listener import Listener
from node.mesh.trust import tls
from node.mesh.trust.members import Membership
from node.setup import places_of
from protocol.conditions import Condition
from protocol.errors import LoremeshError
from protocol.evidence import Evidence
from protocol.reports import Opened
from protocol.signing import Signed
from vault.vault import Logged, StoreError, Vault
from vault.worker import Worker

log = logging.getLogger("node")


class Parts:
    """What is made anew when the node joins, leaves or repairs its store."""

    def __init__(
        self,
        home: Home,
        config: Config,
        *,
        evidence: Evidence,
        steward: Steward,
        archive: Archive,
        discovery: Discovery,
        book: AddressBook,
        feed: Feed,
        on_edit: Callable[[], None],
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._feed, self._on_edit, self._tasks = feed, on_edit, tasks
        self._has_started = False  # until then there is no link to tell of a rename or a report
        self.membership = Membership(home, tls.load_identity(home), self._roster_changed)
        self.me = self.membership.identity.id
        if self.membership.is_member and self.membership.name != config.name:
            self.membership.sign(self.membership.roster.rename(config.name))
        self.health = Health(self.membership, steward, archive, self._report_came)
        self.health.observed(evidence, always=True)
        self.worker = Worker(_open_vault(home, config, self.membership, steward))
        self._stop_waiting_if_alone()
        self.replication = Replication(self.membership, self.worker, tasks, self._committed)
        self.invitations = Invitations(self.membership, lambda: self.health.spec_version)
        self.links = Links(self.membership, self.health, self.replication)
        self.dialer = Dialer(self.membership, book, discovery, config.peers, self.links)
        self.mesh = Mesh(
            membership=self.membership,
            health=self.health,
            replication=self.replication,
            links=self.links,
            dialer=self.dialer,
            discovery=discovery,
            book=book,
            tasks=tasks,
            on_event=feed.add,
            condition=lambda: Condition(self.worker.pause_cause, steward.declines),
        )

    def start(self, port: socket.socket) -> list[asyncio.Task[None]]:
        """Start the vault's thread and the mesh. Cancel the tasks to stop them."""
        self._has_started = True
        listener = Listener(self.membership, self.invitations, port)
        return [
            self._tasks.create_task(self.worker.run(self.replication.announce)),
            self._tasks.create_task(self.mesh.run(listener)),
            self._tasks.create_task(heal_when_possible(self.worker, self.replication)),
            self._tasks.create_task(
                give_up_on_lost_bytes(self.membership, self.worker, self.replication)
            ),
        ]

    @property
    def has_a_twin(self) -> bool:
        """Whether another running node has this node's key."""
        return self.mesh.met_a_twin or self.replication.intake.saw_a_twin

    def _roster_changed(self, records: list[Signed]) -> None:
        if self._has_started:
            self._stop_waiting_if_alone()
            self.mesh.roster_changed(records)

    def _report_came(self, opened: Opened, source: Link | None) -> None:
        if self._has_started:
            self.mesh.report_came(opened, source)

    def _stop_waiting_if_alone(self) -> None:
        """Tell the vault that no history will come, if there is no other member."""
        if not self.membership.others:
            self.worker.post(Vault.peer_was_heard)

    def _committed(self, commits: list[Logged]) -> None:
        """Put a line for each commit, ours or a peer's, in the log and the feed."""
        self._on_edit()
        for commit in commits:
            name = self.membership.roster.label(commit.node)
            if commit.erased:
                log.info("%s erased past versions: %d", name, commit.erased)
            if not commit.changes:
                continue
            first = commit.changes[0]
            more = f" and {commit.changed - 1} more" if commit.changed > 1 else ""
            text = f"{name} {first.action} {first.path}{more}"
            log.info("%s", text)
            self._feed.send(Event("edit", text, commit.time, name, first.path))


def _open_vault(home: Home, config: Config, membership: Membership, steward: Steward) -> Vault:
    places = places_of(home, config)
    try:
        identity, name, read_only = membership.identity, membership.name, membership.is_read_only
        return Vault(
            places,
            identity,
            name,
            steward.private.texts,
            read_only=read_only,
            obsidian_settings=config.obsidian_settings,
            scrub=partial(scrub, home),
        )
    except StoreError as error:
        raise LoremeshError(f"{home.store} cannot be opened, and is unchanged: {error}") from None
