"""The peer port. A stranger can ask to join or introduce itself, and learns nothing else."""

import asyncio
import errno
import socket
from collections.abc import Awaitable, Callable

from aiohttp import web

from node.config import DEFAULT_PORT
from node.mesh.link import Link
from node.mesh.members import Membership
from node.mesh.pairing import Invitations
from protocol import limits, wire
from protocol.errors import LoremeshError, PeerError

REMOVED = 410


def open_port(listen: str | None, port: int | None, last_port: int | None) -> socket.socket:
    """With no port set, keep to the last one if possible: peers remember it."""
    host = listen or ("::" if socket.has_dualstack_ipv6() else "0.0.0.0")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    usual = [DEFAULT_PORT] if port is None else []
    for choice in [port] if port else [*filter(None, [last_port]), *usual, 0]:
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


class Listener:
    def __init__(
        self,
        membership: Membership,
        invitations: Invitations,
        serve: Callable[[Link], Awaitable[None]],
    ) -> None:
        self._membership, self._invitations, self._serve = membership, invitations, serve
        self._strangers: dict[web.RequestHandler, asyncio.TimerHandle] = {}

    async def run(self, port: socket.socket) -> None:
        app = web.Application(client_max_size=limits.STRANGER_BYTES)
        app.router.add_get("/link", self._link)
        app.router.add_post("/join", self._join)
        app.router.add_post("/introduce", self._introduce)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5, auto_decompress=False)
        await runner.setup()
        loop = asyncio.get_running_loop()

        def accept() -> web.RequestHandler:
            assert runner.server
            handler = runner.server()
            self._strangers[handler] = loop.call_later(limits.STRANGER_SECONDS, self._drop, handler)
            if len(self._strangers) > limits.STRANGER_CONNECTIONS:
                self._drop(next(iter(self._strangers)))
            return handler

        server = await loop.create_server(
            accept,
            sock=port.dup(),
            ssl=self._membership.server_context,
            ssl_handshake_timeout=limits.STRANGER_SECONDS / 2,
        )
        try:
            await asyncio.Future()
        finally:
            server.close()
            for handler in list(self._strangers):
                self._drop(handler)
            await runner.cleanup()

    def _drop(self, handler: web.RequestHandler) -> None:
        self._strangers.pop(handler).cancel()
        if handler.transport:
            handler.transport.abort()
        handler.force_close()

    async def _link(self, request: web.Request) -> web.StreamResponse:
        session = request.get_extra_info("ssl_object")
        certificate = session and session.getpeercert(binary_form=True)
        if not (node := self._membership.member_with(certificate)):
            return web.Response(status=REMOVED if certificate else 403, text="Not a member.")
        connection = web.WebSocketResponse(max_msg_size=limits.MESSAGE_BYTES, compress=False)
        await connection.prepare(request)
        if deadline := self._strangers.pop(request.protocol, None):
            deadline.cancel()
        try:
            await self._serve(Link(connection, node, dialled=False))
        finally:
            if request.transport:  # a polite close would wait on a peer that may be gone
                request.transport.abort()
        return connection

    async def _join(self, request: web.Request) -> web.Response:
        try:
            answer = self._invitations.answer(wire.decode(await request.read(), wire.JOIN_REQUEST))
        except LoremeshError as error:
            return web.Response(status=400, body=wire.encode(wire.Refused(str(error))))
        return web.Response(body=wire.encode(answer))

    async def _introduce(self, request: web.Request) -> web.Response:
        """A newcomer shows its own admission, as its inviter may have gone offline."""
        try:
            records = wire.decode(await request.read(), wire.MEMBERS).records
            self._membership.add(records, from_stranger=True)
        except PeerError:
            return web.Response(status=400)
        return web.Response(status=204)
