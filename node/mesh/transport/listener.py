"""The peer port. A stranger can ask to join or introduce itself, and learns nothing else."""

import asyncio
import errno
import logging
import socket
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from aiohttp import web

from node.config import DEFAULT_PORT
from node.mesh.transport.invitations import Invitations
from node.mesh.transport.link import Link, LinkServer
from node.mesh.trust.members import Membership
from protocol import limits, wire
from protocol.errors import LoremeshError, PeerError

log = logging.getLogger("mesh")
REMOVED = 410


def open_port(listen: str | None, port: int | None, last_port: int | None) -> socket.socket:
    """Open the peer port. With none set, keep to the last one if possible: peers remember it."""
    host = listen or ("::" if socket.has_dualstack_ipv6() else "0.0.0.0")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for choice in _ports_to_try(port, last_port):
        try:
            return socket.create_server((host, choice), family=family, dualstack_ipv6=host == "::")
        except OSError as error:
            if error.errno == errno.EADDRNOTAVAIL:
                raise LoremeshError(
                    f"This machine has no address {host}. Check --listen."
                ) from None
            if error.errno != errno.EADDRINUSE:
                raise LoremeshError(f"Port {choice} cannot be opened: {error.strerror}") from None
    raise LoremeshError(f"Port {port} is taken. Stop what uses it, or choose another with --port.")


def _ports_to_try(port: int | None, last_port: int | None) -> list[int]:
    if port:
        return [port]
    ports = [last_port] if last_port else []
    if port is None:
        ports.append(DEFAULT_PORT)
    return [*ports, 0]  # 0 is any free one


class _Stranger(NamedTuple):
    """A connection, until it has become a link."""

    host: str
    task: asyncio.Task[None]


class Listener:
    def __init__(
        self,
        membership: Membership,
        invitations: Invitations,
        port: socket.socket,
    ) -> None:
        self._membership, self._invitations, self._port = membership, invitations, port
        self._strangers: dict[web.RequestHandler, _Stranger] = {}
        self._links: dict[web.RequestHandler, Link] = {}

    async def run(self, mesh: LinkServer) -> None:
        server = web.Server(partial(self._handle, mesh), access_log=None, auto_decompress=False)
        runner = web.ServerRunner(server, shutdown_timeout=0.5)
        await runner.setup()
        self._port.setblocking(False)
        try:
            async with asyncio.TaskGroup() as tasks:
                while True:
                    connection, host = await _accept(self._port)
                    handler = server()
                    task = tasks.create_task(self._attend(connection, handler))
                    self._strangers[handler] = _Stranger(host, task)
                    await asyncio.sleep(0)  # the task now owns the socket, and closes it
                    self._make_room()
        finally:
            await runner.cleanup()

    async def _attend(self, connection: socket.socket, handler: web.RequestHandler) -> None:
        """Do a connection's TLS handshake, and end it unless it becomes a link in time.

        asyncio's own server gives no way to end a connection that is still in its handshake.
        """
        transport = None
        try:
            with suppress(OSError):
                async with asyncio.timeout(limits.STRANGER_SECONDS):
                    transport, _ = await asyncio.get_running_loop().connect_accepted_socket(
                        lambda: handler,
                        connection,
                        ssl=self._membership.server_context,
                        ssl_shutdown_timeout=1,
                    )
                    await asyncio.Future()
        finally:
            self._strangers.pop(handler, None)
            if not (handler in self._links and self._links[handler].has_greeted):
                _abort(transport)

    def _make_room(self) -> None:
        """Drop a stranger if there are too many, from the host with the most, so members get in."""
        hosts = Counter(each.host for each in self._strangers.values())
        for host, count in hosts.most_common(1):
            if (
                count <= limits.STRANGER_CONNECTIONS_PER_HOST
                and len(self._strangers) <= limits.STRANGER_CONNECTIONS
            ):
                return
            oldest = next(key for key, each in self._strangers.items() if each.host == host)
            self._strangers.pop(oldest).task.cancel()

    async def _handle(self, mesh: LinkServer, request: web.BaseRequest) -> web.StreamResponse:
        """Route a request. aiohttp's router would act on more of a stranger's headers."""
        match request.method, request.raw_path:
            case "GET", "/link":
                return await self._link(mesh, request)
            case "POST", "/join":
                return self._join(await _body(request, limits.JOIN_BYTES))
            case "POST", "/introduce":
                return self._introduce(await _body(request, limits.STRANGER_BYTES))
        return web.Response(status=404)

    async def _link(self, mesh: LinkServer, request: web.BaseRequest) -> web.StreamResponse:
        session = request.get_extra_info("ssl_object")
        certificate = session and session.getpeercert(binary_form=True)
        if not (node := self._membership.member_with(certificate)):
            return web.Response(status=REMOVED if certificate else 403, text="Not a member.")
        connection = web.WebSocketResponse(
            max_msg_size=limits.MESSAGE_BYTES, compress=False, timeout=0.1
        )
        await connection.prepare(request)
        link = Link(connection, node, dialled=False, is_node_stopping=mesh.is_stopping)
        self._links[request.protocol] = link
        try:
            await mesh.serve(link)
        finally:
            del self._links[request.protocol]
            _abort(request.transport)  # a polite close would wait on a peer that may be gone
        return connection

    def _join(self, body: bytes) -> web.Response:
        try:
            answer = self._invitations.answer(wire.decode(body, wire.JOIN_REQUEST))
        except LoremeshError as error:
            return web.Response(status=400, body=wire.encode(wire.Refused(str(error))))
        except OSError as error:
            log.warning("A node could not be admitted: %s", error)
            answer = wire.Refused("The inviter could not store the admission. Its log says why.")
        return web.Response(body=wire.encode(answer))

    def _introduce(self, body: bytes) -> web.Response:
        """Take a newcomer's own admission, as its inviter may have gone offline."""
        try:
            records = wire.decode(body, wire.MEMBERS).records
            self._membership.add(self._membership.roster.newcomers(records))
        except PeerError:
            return web.Response(status=400)
        return web.Response(status=204)


async def _body(request: web.BaseRequest, limit: int) -> bytes:
    try:
        return await request.clone(client_max_size=limit).read()
    except (web.RequestPayloadError, OSError):
        raise web.HTTPBadRequest from None


def _abort(transport: asyncio.Transport | None) -> None:
    with suppress(AttributeError):  # which some Pythons raise for TLS that was closed twice
        if transport:
            transport.abort()


async def _readable(port: socket.socket) -> None:
    """Wait for a connection. `sock_accept` would drop one, if cancelled just as it comes."""
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(port, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(port)


async def _accept(port: socket.socket) -> tuple[socket.socket, str]:
    while True:
        try:
            await _readable(port)
            connection, address = port.accept()
            connection.setblocking(False)
            return connection, address[0]
        except (BlockingIOError, ConnectionAbortedError):
            await asyncio.sleep(0)
        except OSError as error:  # out of descriptors or memory, for now
            log.warning("A connection could not be accepted: %s", error)
            await asyncio.sleep(1)
