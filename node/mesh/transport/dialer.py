"""Keeps trying each known address of each member that has no link."""

import asyncio
import logging
import os
import random
import time
from collections import Counter
from collections.abc import Container, Sequence
from contextlib import suppress
from typing import NamedTuple

import aiohttp

from node.config import split_address
from node.mesh.transport.addresses import AddressBook, join_address
from node.mesh.transport.discovery import Discovery
from node.mesh.transport.link import Link, LinkServer
from node.mesh.transport.listener import REMOVED
from node.mesh.transport.pairing import post
from node.mesh.trust.members import Membership
from node.waiting import wait_until_set
from protocol import limits, wire
from protocol.errors import PeerError

log = logging.getLogger("mesh")
_FIRST_WAIT, _LONGEST_WAIT, _CONNECT_SECONDS = 0.25, 4.0, 3.0
_ROUND_SECONDS, _ATTEMPTS_PER_NODE = 0.02, 16  # anyone on the network can supply addresses
_NETWORK_ERRORS = (aiohttp.ClientError, OSError, UnicodeError)


class _Retry(NamedTuple):
    at: float = 0
    wait: float = 0  # the wait before it, which the next one doubles


class Dialer:
    def __init__(
        self,
        membership: Membership,
        book: AddressBook,
        discovery: Discovery,
        configured: Sequence[str],
        linked: Container[str],
    ) -> None:
        self._membership, self._book, self._discovery = membership, book, discovery
        self._linked = linked
        self._configured: dict[str, str | None] = dict.fromkeys(configured)  # -> who was there
        self._busy: dict[str, str | None] = {}  # address -> who may be there
        self._dialled: set[str] = set()  # nodes
        self._retry: dict[str, _Retry] = {}  # by address
        self._wake = asyncio.Event()
        self.failures: dict[str, str] = {}  # node -> why its last dial failed
        self.removed_by: set[str] = set()

    def wake(self, *, afresh: bool = False) -> None:
        """Look for addresses to dial now. `afresh` also ends the waits after failures."""
        if afresh:
            self._retry.clear()
        self._wake.set()

    async def run(self, mesh: LinkServer) -> None:
        timeout = aiohttp.ClientTimeout(
            total=limits.STRANGER_SECONDS, sock_connect=_CONNECT_SECONDS
        )
        connector = aiohttp.TCPConnector(limit=0, use_dns_cache=False)
        async with (
            aiohttp.ClientSession(
                connector=connector,
                timeout=timeout,
                middlewares=[_refuse_redirects],
                cookie_jar=aiohttp.DummyCookieJar(),
            ) as session,
            asyncio.TaskGroup() as tasks,
        ):
            while True:
                self._wake.clear()
                now, waits, targets = time.monotonic(), [], self._targets()
                self._retry = {a: retry for a, retry in self._retry.items() if a in targets}
                attempts = Counter(self._busy.values())
                for address, node in targets.items():
                    if (wait := self._retry.get(address, _Retry()).at - now) > 0:
                        waits.append(wait)
                    elif address not in self._busy and attempts[node] < _ATTEMPTS_PER_NODE:
                        self._busy[address] = node
                        if node is not None:
                            attempts[node] += 1
                        tasks.create_task(self._attempt(mesh, session, address, node))
                await asyncio.sleep(_ROUND_SECONDS)
                await wait_until_set(self._wake, min(waits, default=None))

    def _targets(self) -> dict[str, str | None]:
        """Map each address that is worth dialling to the node that may be there, if known."""
        if not self._membership.is_member:
            return {}
        me, members = self._membership.identity.id, self._membership.roster.members
        known = [(a, node) for node in self._membership.others for a in self._book.to_dial(node)]
        # Another sighting of our own id is a twin, or what a crash left; dialling tells which.
        seen = [(a, s.node) for s in self._discovery.sightings.values() for a in s.addresses]
        given = [(address, node) for address, node in self._configured.items() if node != me]
        if all(node in self._linked for node in self._membership.others):
            given = []
        seen = [(address, node) for address, node in seen if node in members]
        targets: dict[str, str | None] = {}
        for address, node in [*known, *given, *seen]:
            if node not in self._linked:
                targets.setdefault(address, node)  # a stranger's word comes last
        return targets

    async def _attempt(
        self, mesh: LinkServer, session: aiohttp.ClientSession, address: str, node: str | None
    ) -> None:
        started = time.monotonic()
        try:
            await self._dial(mesh, session, address)
        except aiohttp.WSServerHandshakeError as error:
            if error.status == REMOVED:
                self.removed_by.add(node or address)
        except (aiohttp.ClientConnectorError, TimeoutError) as error:
            self.failures[node or address] = f"{address}: {_cause(error)}"
        except _NETWORK_ERRORS:
            # It took our handshake and then hung up, as a member does that has not heard of us.
            with suppress(*_NETWORK_ERRORS, PeerError):
                membership = self._membership
                chain = wire.Members(membership.roster.credentials(membership.identity.id))
                await post(address, "introduce", chain, membership.anonymous_context)
        except Exception:
            log.exception("Dialling %s failed on a fault in Loremesh", address)
        finally:
            now, last = time.monotonic(), self._retry.get(address, _Retry()).wait
            lasted = now - started > limits.STRANGER_SECONDS + 1
            wait = _FIRST_WAIT if lasted else min(max(last * 2, _FIRST_WAIT), _LONGEST_WAIT)
            if node == self._membership.identity.id:
                wait = 60
            self._retry[address] = _Retry(now + wait * random.uniform(0.5, 1), wait)
            del self._busy[address]
            self._wake.set()

    async def _dial(self, mesh: LinkServer, session: aiohttp.ClientSession, address: str) -> None:
        connection = await session.ws_connect(
            f"https://{join_address(*split_address(address))}/link",
            ssl=self._membership.client_context,
            max_msg_size=limits.MESSAGE_BYTES,
            timeout=aiohttp.ClientWSTimeout(ws_close=0.1),
        )
        try:
            tls_session = connection.get_extra_info("ssl_object")
            node = self._membership.member_with(tls_session and tls_session.getpeercert(True))
            if address in self._configured:
                self._configured[address] = node
            if node and node not in self._linked and node not in self._dialled:
                self._book.linked(node, address)
                self.failures.pop(node, None)
                self.removed_by.discard(node)
                self._dialled.add(node)
                try:
                    link = Link(connection, node, dialled=True, is_node_stopping=mesh.is_stopping)
                    await mesh.serve(link)
                finally:
                    self._dialled.discard(node)
        finally:
            with suppress(*_NETWORK_ERRORS):
                async with asyncio.timeout(0.2):
                    await connection.close()


async def _refuse_redirects(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Fail on a redirect, which `ws_connect` would follow anywhere, even without TLS."""
    response = await send(request)
    if 300 <= response.status < 400:
        response.close()
        raise aiohttp.WSServerHandshakeError(response.request_info, (), status=response.status)
    return response


def _cause(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientSSLError):
        return "something else answers there"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "the name does not resolve"
    if isinstance(error, aiohttp.ClientConnectorError) and error.os_error.errno:
        return os.strerror(error.os_error.errno).lower()
    return "no answer"
