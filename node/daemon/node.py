"""Wires the parts of a running node together. It is the only module that knows them all."""

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from msgspec.structs import replace

from node.config import Config, load_config
from node.daemon.feed import Feed
from node.daemon.mirror import Mirror
from node.daemon.steward import Steward
from node.home import Home
from node.mesh.health.exchange import Health
from node.mesh.health.reports import Archive
from node.mesh.mesh import Mesh
from node.mesh.transport.addresses import AddressBook, join_address
from node.mesh.transport.discovery import Discovery
from node.mesh.transport.listener import open_port
from node.mesh.transport.pairing import IncompatibleError, Joiner
from node.mesh.trust import tls
from node.mesh.trust.members import Membership, load_roster, save_roster
from node.setup import keep_config, places_of, start_anew
from protocol.errors import LoremeshError
from protocol.evidence import Evidence
from protocol.invitation import read_code
from protocol.signing import Identity
from vault.binding import bind, start_over
from vault.history.log import Logged
from vault.store.git import StoreError
from vault.store.index import remove_index
from vault.vault import Vault
from vault.worker import DamagedIndexError, DamagedStoreError, Worker

log = logging.getLogger("node")
_READY_SECONDS, _MOST_REPAIRS = 30, 5


@dataclass
class Parts:
    """What is made anew when the node joins, leaves or repairs its store."""

    mesh: Mesh
    worker: Worker


class Node:
    def __init__(self, home: Home, config: Config) -> None:
        self.home, self.config = home, config
        self.feed, self.steward, self.book = Feed(), Steward(home, config), AddressBook(home)
        self._socket = open_port(config.listen, config.port, self.book.stored.own_port)
        self.port = self.book.stored.own_port = self._socket.getsockname()[1]
        instance = os.urandom(4).hex()
        self.discovery = Discovery(config.listen, self.port, instance, enabled=config.mdns)
        self.mirror = Mirror(home, config, self.parts)
        self.refused_join: IncompatibleError | None = None
        self._parts: Parts | None = None
        self._is_ready = asyncio.Event()
        self._changes: asyncio.Queue[tuple[Callable[[], object], asyncio.Future[None]]] = (
            asyncio.Queue()
        )
        self._joining = asyncio.Lock()

    async def parts(self) -> Parts:
        try:
            async with asyncio.timeout(_READY_SECONDS):
                while not self._parts:
                    await self._is_ready.wait()
        except TimeoutError:
            raise LoremeshError("The node is still starting. Try again in a moment.") from None
        return self._parts

    async def run(self, code: str | None = None, at: str | None = None) -> None:
        with self._socket:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self.discovery.run())
                if code and not self._has_joined_with(code):
                    (await self._pair(code, at))()
                tasks.create_task(self.steward.run(self._observed))
                tasks.create_task(self.mirror.run())
                await self._keep_parts_running()

    async def join(self, code: str, at: str | None) -> None:
        async with self._joining:
            await self._restart(await self._pair(code, at))

    async def leave(self) -> None:
        mesh = (await self.parts()).mesh
        if mesh.membership.is_member and mesh.links and not mesh.has_a_twin:
            links = list(mesh.links.values())
            mesh.membership.sign(mesh.membership.roster.removal(mesh.me))
            await asyncio.gather(*(link.wait_closed() for link in links))
        await self._restart(lambda: start_anew(self.home, self.config.name))

    async def rebind(self) -> None:
        await self._restart(lambda: bind(places_of(self.home, self.config), again=True))

    def change_config(self, **settings: object) -> None:
        """Other edits to the file are kept in it, and take effect at the next start."""
        keep_config(self.home, replace(load_config(self.home), **settings))
        self.config = replace(self.config, **settings)

    def addresses(self) -> list[str]:
        return [join_address(host, self.port) for host in self.discovery.advertised_hosts()]

    def _has_joined_with(self, code: str) -> bool:
        """So that a service can be started with the same `--join` each time."""
        return self.book.stored.joined_with == read_code(code)

    async def _pair(self, code: str, at: str | None) -> Callable[[], None]:
        """Get admitted. Returns the step that makes it so on this disk."""
        identity, roster = tls.load_identity(self.home), load_roster(self.home)
        if identity.id not in roster.members:
            identity = Identity()  # a removed key never comes back
        elif len(roster.members) > 1:
            raise LoremeshError(
                "This node is in a mesh already, or was removed from it while offline. "
                "With the node running: loremesh leave, then loremesh join CODE"
            )
        version = (await self.steward.observe()).spec_version
        discovery = self.discovery if self.config.mdns and not at else None
        joiner = Joiner(identity, self.config.name, version, code)
        try:
            roster, inviter, address = await joiner.join(
                [at] if at else [*self.config.peers], discovery
            )
        except IncompatibleError as error:
            self.refused_join = error
            raise
        self.refused_join = None

        def become_member() -> None:
            start_over(places_of(self.home, self.config), "join")
            tls.save_identity(self.home, identity)
            save_roster(self.home, roster)
            self.book.reached(inviter, address)
            self.book.stored.joined_with = read_code(code)
            self.book.save()
            log.info("Joined the mesh through %s", roster.label(inviter))

        return become_member

    async def _restart(self, change: Callable[[], object]) -> None:
        done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._changes.put_nowait((change, done))
        await asyncio.shield(done)
        await self.parts()

    async def _keep_parts_running(self) -> None:
        repairs = 0
        while repairs < _MOST_REPAIRS:
            try:
                change, done = await self._run_parts()
            except* DamagedIndexError as errors:
                log.warning("The index is damaged (%s). Rebuilding it", errors.exceptions[0])
                remove_index(self.home.index)
                repairs += 1
            except* DamagedStoreError as errors:
                log.warning("The store is damaged (%s). Setting it aside", errors.exceptions[0])
                start_over(places_of(self.home, self.config), "heal")
                repairs += 1
            else:
                try:
                    change()
                    done.set_result(None)
                except (LoremeshError, OSError) as error:
                    done.set_exception(error)
        raise LoremeshError(f"The store in {self.home.path} keeps getting damaged. Check the disk.")

    async def _run_parts(self) -> tuple[Callable[[], object], asyncio.Future[None]]:
        """Run until a change needs them stopped."""
        membership = Membership(self.home, tls.load_identity(self.home))
        if membership.is_member and membership.name != self.config.name:
            membership.sign(membership.roster.rename(self.config.name))
        evidence = await self.steward.observe()
        with closing(Archive(self.home.reports)) as archive:
            health = Health(membership, self.steward, archive)
            health.observed(evidence, always=True)
            worker = Worker(self._open_vault(membership))
            if not membership.others:
                worker.post(Vault.peer_was_heard)
            async with asyncio.TaskGroup() as tasks:
                network = (self.discovery, self.book, self._socket)
                mesh = Mesh(self.config, membership, health, worker, *network, tasks)
                mesh.on_event, mesh.replication.on_commits = self.feed.add, self._committed
                running = [tasks.create_task(part.run()) for part in (worker, mesh)]
                self._parts = Parts(mesh, worker)
                self._is_ready.set()
                log.info("%s (%s) is up on port %d", membership.name, mesh.me[:8], self.port)
                try:
                    return await self._changes.get()
                finally:
                    self._parts = None
                    self._is_ready.clear()
                    for task in running:
                        task.cancel()

    def _open_vault(self, membership: Membership) -> Vault:
        places = places_of(self.home, self.config)
        try:
            return Vault(
                places, membership.identity, membership.name, self.steward.private.blob_ids
            )
        except StoreError as error:
            raise DamagedStoreError(error) from error

    def _observed(self, evidence: Evidence, maintained: bool) -> None:
        if self._parts:
            self._parts.mesh.health.observed(evidence, always=maintained)

    def _committed(self, commits: list[Logged]) -> None:
        self.mirror.note_edit()
        for commit in commits if self._parts else ():
            assert self._parts
            name = self._parts.mesh.membership.roster.label(commit.node)
            for change in commit.changes[:1]:
                more = f" and {commit.changed - 1} more" if commit.changed > 1 else ""
                text = f"{name} {change.action} {change.path}{more}"
                log.info("%s", text)
                self.feed.add("edit", text, name, change.path)
