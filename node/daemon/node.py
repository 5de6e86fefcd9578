"""A running node: what lasts for the whole run, and the restarts of its other parts."""

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from msgspec.structs import replace

from node.config import Config, load_config, save_config
from node.daemon.feed import Feed
from node.daemon.mirror import Mirror
from node.daemon.notices import give_notices
from node.daemon.obsidian import suggest_when_found
from node.daemon.parts import Parts
from node.daemon.steward import Steward
from node.home import Home
from node.mesh.health.reports import Archive
from node.mesh.transport.addresses import AddressBook, join_address
from node.mesh.transport.discovery import Discovery, advertised_hosts
from node.mesh.transport.listener import open_port
from node.mesh.transport.pairing import IncompatibleError, Joiner
from node.mesh.trust import tls
from node.mesh.trust.members import load_roster, save_roster
from node.setup import places_of, start_anew
from protocol.errors import LoremeshError
from protocol.evidence import Evidence
from protocol.invitation import read_code
from protocol.signing import Identity
from vault.binding import bind, start_over
from vault.store.index import remove_index
from vault.worker import DamagedIndexError, DamagedStoreError

log = logging.getLogger("node")
_READY_SECONDS, _MOST_REPAIRS = 30, 5


class _Change(NamedTuple):
    """A change on disk that can be made only while the parts are stopped."""

    make: Callable[[], object]
    done: asyncio.Future[None]


class Node:
    def __init__(self, home: Home, config: Config) -> None:
        self.home, self.config = home, config
        self.feed, self.steward, self.book = Feed(), Steward(home, config), AddressBook(home)
        self._socket = open_port(config.listen, config.port, self.book.stored.own_port)
        self.port = self._socket.getsockname()[1]
        self.book.stored.own_port = self.port
        instance = os.urandom(4).hex()
        self.discovery = Discovery(
            config.listen,
            self.port,
            instance,
            enabled=config.mdns,
            on_change=self._network_changed,
            is_anyone_missing=self._is_anyone_missing,
        )
        self.mirror = Mirror(home, config, self.parts)
        self.refused_join: IncompatibleError | None = None
        self._parts: Parts | None = None
        self._is_ready = asyncio.Event()
        self._changes: asyncio.Queue[_Change] = asyncio.Queue()
        self._joining = asyncio.Lock()

    async def parts(self) -> Parts:
        """Return the running parts, waiting for them during a start or a restart."""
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
                    become_member = await self._pair(code, at)
                    become_member()
                tasks.create_task(self.steward.run(self._observed))
                tasks.create_task(self.mirror.run())
                tasks.create_task(suggest_when_found(self.home, self.config))
                if self.config.notifications:
                    tasks.create_task(give_notices(self.home, self.parts))
                await self._keep_parts_running()

    async def join(self, code: str, at: str | None) -> None:
        async with self._joining:
            await self._restart(await self._pair(code, at))

    async def leave(self) -> None:
        parts = await self.parts()
        if parts.membership.is_member and parts.links and not parts.has_a_twin:
            links = list(parts.links.values())
            parts.membership.sign(parts.membership.roster.removal(parts.me))
            await asyncio.gather(*(link.wait_closed() for link in links))
        await self._restart(lambda: start_anew(self.home, self.config.name))

    async def rebind(self) -> None:
        await self._restart(lambda: bind(places_of(self.home, self.config), again=True))

    def change_config(self, **settings: object) -> None:
        """Change settings, now and in the file. Other edits in it stay, for the next start."""
        save_config(self.home, replace(load_config(self.home), **settings))
        self.config = replace(self.config, **settings)

    def addresses(self) -> list[str]:
        hosts = advertised_hosts(self.discovery.listen, self.discovery.hosts)
        return [join_address(host, self.port) for host in hosts]

    def _has_joined_with(self, code: str) -> bool:
        """Whether this code was used here, so that a service can keep the same `--join`."""
        return self.book.stored.joined_with == read_code(code)

    async def _pair(self, code: str, at: str | None) -> Callable[[], None]:
        """Get admitted by the inviter, and return the step that makes it so on this disk."""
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
        """Stop the parts, make the change, and wait until they run again."""
        done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._changes.put_nowait(_Change(change, done))
        await asyncio.shield(done)
        await self.parts()

    async def _keep_parts_running(self) -> None:
        """Run the parts again after each change, and after each repair of the index or store."""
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

    async def _run_parts(self) -> _Change:
        """Build the parts and run them, until a change needs them stopped."""
        evidence = await self.steward.observe()
        with closing(Archive(self.home.reports)) as archive:
            async with asyncio.TaskGroup() as tasks:
                parts = Parts(
                    self.home,
                    self.config,
                    evidence=evidence,
                    steward=self.steward,
                    archive=archive,
                    discovery=self.discovery,
                    book=self.book,
                    feed=self.feed,
                    on_edit=self.mirror.note_edit,
                    tasks=tasks,
                )
                running = parts.start(self._socket)
                self._parts = parts
                self._is_ready.set()
                log.info("%s (%s) is up on port %d", parts.membership.name, parts.me[:8], self.port)
                try:
                    return await self._changes.get()
                finally:
                    self._parts = None
                    self._is_ready.clear()
                    for task in running:
                        task.cancel()

    # The steward and discovery outlive the parts, so they reach the present ones through these.

    def _observed(self, evidence: Evidence, maintained: bool) -> None:
        if self._parts:
            self._parts.health.observed(evidence, always=maintained)

    def _network_changed(self) -> None:
        if self._parts:
            self._parts.mesh.network_changed()

    def _is_anyone_missing(self) -> bool:
        parts = self._parts
        return parts is not None and len(parts.links) < len(parts.membership.others)
