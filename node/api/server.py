"""The local API: loopback only, behind a token, and never on the peer port."""

import asyncio
import fcntl
import hmac
import inspect
import os
import secrets
import socket
import typing
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from node.api import operations
from node.api.client import Endpoint
from node.daemon import Node
from protocol import limits
from protocol.errors import LoremeshError
from vault.durable import write_file
from vault.edits import Note
from vault.sample import IN_MEMORY

NODE = web.AppKey("node", Node)
ENDPOINT = web.AppKey("endpoint", Endpoint)
_SOCKET_PROTOCOL = "loremesh"


@asynccontextmanager
async def serve_api(node: Node) -> AsyncIterator[Endpoint]:
    try:
        port = socket.create_server(("127.0.0.1", node.config.api_port))
    except OSError as error:
        raise LoremeshError(f"api_port {node.config.api_port} cannot be opened: {error}") from None
    endpoint = Endpoint(port.getsockname()[1], _token(node), os.getpid())
    app = web.Application(client_max_size=limits.REQUEST_BYTES, middlewares=[_guard])
    app[NODE], app[ENDPOINT] = node, endpoint
    app.router.add_get("/api/events", _events)
    app.router.add_route("*", "/api/{operation}", _operate)
    runner = web.AppRunner(
        app,
        access_log=None,
        shutdown_timeout=0.2,
        handler_cancellation=True,
        auto_decompress=False,
        keepalive_timeout=60,
    )
    await runner.setup()
    try:
        await web.SockSite(runner, port).start()
        write_file(node.home.endpoint, msgspec.json.encode(endpoint))
        with node.home.endpoint.open("rb") as held:
            fcntl.flock(held, fcntl.LOCK_EX)  # tells clients that the file is not stale
            yield endpoint
    finally:
        await runner.cleanup()


def _token(node: Node) -> str:
    """It outlives a restart, as a metrics scraper needs. Deleting the file changes it."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        if token := msgspec.json.decode(node.home.endpoint.read_bytes(), type=Endpoint).token:
            return token
    return secrets.token_urlsafe(32)


def reply(value: object, status: int = 200) -> web.Response:
    return web.Response(
        body=msgspec.json.encode(value), status=status, content_type="application/json"
    )


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    endpoint = request.app[ENDPOINT]
    host = request.headers.get("Host", "")
    # Any port is fine, so that an SSH tunnel works; a page on another port has another origin.
    is_local = host.partition(":")[0] in ("127.0.0.1", "localhost")
    if not is_local or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        return reply({"error": "The API answers only its own address and its own page."}, 403)
    if request.path.startswith(("/api/", "/metrics")):
        # A browser cannot set a header on a WebSocket, but can offer the token as a protocol.
        offered = request.headers.get("Authorization") or request.headers.get(
            "Sec-WebSocket-Protocol", ""
        )
        token = offered.rpartition(" ")[2].rpartition(",")[2]
        if not hmac.compare_digest(os.fsencode(token), endpoint.token.encode()):
            return reply({"error": "The token is missing or wrong. See: loremesh dashboard"}, 401)
    try:
        return await handler(request)
    except (LoremeshError, OSError) as error:
        return reply({"error": os.fsencode(str(error)).decode(errors="backslashreplace")}, 400)
    except web.HTTPClientError as error:
        return reply({"error": error.text}, error.status)


@cache
def _arguments(operation: operations.Operation) -> type[msgspec.Struct]:
    hints = typing.get_type_hints(operation, include_extras=True)
    fields = [
        (p.name, hints[p.name], msgspec.NODEFAULT if p.default is p.empty else p.default)
        for p in list(inspect.signature(operation).parameters.values())[1:]
    ]
    return msgspec.defstruct("Arguments", fields, forbid_unknown_fields=True)


async def _operate(request: web.Request) -> web.StreamResponse:
    name, node = request.match_info["operation"], request.app[NODE]
    allowed = {"GET": operations.READING, "POST": operations.READING + operations.ACTING}
    operation = next((o for o in allowed.get(request.method, ()) if o.__name__ == name), None)
    if not operation:
        return reply({"error": f"There is no operation {request.method} {name!r}."}, 404)
    try:
        async with asyncio.timeout(limits.STRANGER_SECONDS):
            body = await request.read()
        if body:
            arguments = msgspec.json.decode(body, type=_arguments(operation))
        else:
            arguments = msgspec.convert(dict(request.query), _arguments(operation), strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError, TimeoutError) as error:
        raise LoremeshError(f"Bad request: {error or 'it is too slow'}") from None
    result = await operation(node, **msgspec.structs.asdict(arguments))
    return await _stream(request, result) if isinstance(result, Note) else reply(result)


async def _stream(request: web.Request, note: Note) -> web.StreamResponse:
    worker, blob = (await request.app[NODE].parts()).worker, note.blob or ""
    headers = {"Content-Type": "application/octet-stream", "X-Content-Type-Options": "nosniff"}
    if note.size <= IN_MEMORY:
        return web.Response(
            body=await worker.call(lambda v: v.history.objects.read(blob)), headers=headers
        )
    await worker.call(lambda vault: vault.checkpoints.make())
    response = web.StreamResponse(headers=headers)
    response.content_length = note.size
    await response.prepare(request)
    chunks = worker.vault.store.stream(blob)
    while chunk := await asyncio.to_thread(next, chunks, b""):
        await response.write(chunk)
    return response


async def _events(request: web.Request) -> web.WebSocketResponse:
    watcher = web.WebSocketResponse(protocols=[_SOCKET_PROTOCOL], max_msg_size=limits.KIB)
    with request.app[NODE].feed.watch() as events:
        await watcher.prepare(request)

        async def forward() -> None:
            with suppress(ConnectionError):
                while True:
                    await watcher.send_str(msgspec.json.encode(await events.get()).decode())

        async with asyncio.TaskGroup() as tasks:
            forwarding = tasks.create_task(forward())
            async for _ in watcher:  # reading is what notices a close
                pass
            forwarding.cancel()
    return watcher
