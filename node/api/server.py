"""The local API: loopback only, behind a token, and never on the peer port."""

import asyncio
import fcntl
import hmac
import inspect
import os
import re
import secrets
import socket
import typing
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from node.api import dashboard, fixes, for_agents, forgetting, history, operations
from node.client import Endpoint
from node.daemon.node import Node
from node.daemon.status import status
from protocol import limits
from protocol.errors import LoremeshError
from vault.system.durable import write_file
from vault.vault import IN_MEMORY, Note

NODE = web.AppKey("node", Node)
ENDPOINT = web.AppKey("endpoint", Endpoint)
# What the page keeps. It ends with this run, as another program may have the port afterwards.
PAGE_TOKEN = web.AppKey("page_token", str)
STRANGERS = web.AppKey("strangers", dict[web.RequestHandler, None])  # yet to show a token
READING = [
    *operations.READING,
    *history.READING,
    *dashboard.READING,
    *fixes.READING,
    *for_agents.READING,
]
ACTING = [*operations.ACTING, *history.ACTING, *forgetting.ACTING, *fixes.ACTING]
_SOCKET_PROTOCOL = "loremesh"
# Any port is fine, so that an SSH tunnel works; a page on another port has another origin.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@asynccontextmanager
async def serve_api(node: Node) -> AsyncIterator[Endpoint]:
    """Serve the API for as long as the block runs, and record its port and token in the home."""
    last = _last_endpoint(node)
    port = _open_port(node.config.api_port, last.port)
    # A metrics scraper needs the token to outlive a restart.
    endpoint = Endpoint(port.getsockname()[1], last.token or secrets.token_urlsafe(32), os.getpid())
    app = web.Application(client_max_size=limits.REQUEST_BYTES, middlewares=[_guard])
    app[NODE], app[ENDPOINT] = node, endpoint
    app[PAGE_TOKEN], app[STRANGERS] = secrets.token_urlsafe(32), {}
    app.on_response_prepare.append(_add_headers)
    app.router.add_routes(dashboard.routes())
    app.router.add_get("/metrics", _metrics)
    app.router.add_get("/api/events", _events)
    app.router.add_post("/api/session", _session)
    app.router.add_route("*", "/api/{operation}", _operate)
    runner = web.AppRunner(
        app,
        access_log=None,
        shutdown_timeout=0.2,
        handler_cancellation=True,
        auto_decompress=False,
        keepalive_timeout=limits.STRANGER_SECONDS,  # also ends a request whose headers drag on
    )
    await runner.setup()
    server = await asyncio.get_running_loop().create_server(lambda: _accept(runner), sock=port)
    try:
        write_file(node.home.endpoint, msgspec.json.encode(endpoint))
        with node.home.endpoint.open("rb") as held:
            fcntl.flock(held, fcntl.LOCK_EX)  # tells clients that the file is not stale
            yield endpoint
    finally:
        server.close()
        await runner.cleanup()


def _accept(runner: web.AppRunner) -> web.RequestHandler:
    """Take a connection, and drop the oldest that has shown no token if there are too many.

    Another user's idle connections must not use up the descriptors that the vault needs.
    """
    assert runner.server
    handler, strangers = runner.server(), runner.app[STRANGERS]
    strangers[handler] = None
    if len(strangers) > limits.STRANGER_CONNECTIONS:
        oldest = next(iter(strangers))
        del strangers[oldest]
        oldest.force_close()
    return handler


def _last_endpoint(node: Node) -> Endpoint:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(node.home.endpoint.read_bytes(), type=Endpoint)
    return Endpoint(port=0, token="", pid=0)


def _open_port(fixed: int, last: int) -> socket.socket:
    """With no port set, keep to the last one while it is free: bookmarks and tunnels name it."""
    if not fixed and 0 < last < 2**16:
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", last))
    try:
        return socket.create_server(("127.0.0.1", fixed))
    except OSError as error:
        raise LoremeshError(f"api_port {fixed} cannot be opened: {error}") from None


def reply(value: object, status: int = 200) -> web.Response:
    return web.Response(
        body=msgspec.json.encode(value), status=status, content_type="application/json"
    )


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuse other hosts, other origins and wrong tokens, and turn errors into JSON."""
    host = request.headers.get("Host", "")
    own_origin = f"http://{host}"
    if not _LOCAL_HOST.fullmatch(host) or request.headers.get("Origin", own_origin) != own_origin:
        return reply({"error": "The API answers only its own address and its own page."}, 403)
    if request.match_info.handler is not dashboard.serve_file:
        if not _has_token(request):
            return reply({"error": "The token is missing or wrong. See: loremesh dashboard"}, 401)
        request.app[STRANGERS].pop(request.protocol, None)
    try:
        return await handler(request)
    except (LoremeshError, OSError) as error:
        return reply({"error": os.fsencode(str(error)).decode(errors="backslashreplace")}, 400)
    except web.HTTPClientError as error:
        return reply({"error": error.text}, error.status)


def _has_token(request: web.Request) -> bool:
    # A browser cannot set a header on a WebSocket, but can offer the token as a protocol.
    headers = request.headers
    offered = headers.get("Authorization") or headers.get("Sec-WebSocket-Protocol", "")
    token = re.split("[ ,]", offered)[-1]  # of "Bearer TOKEN" or "loremesh, TOKEN"
    valid = (request.app[ENDPOINT].token, request.app[PAGE_TOKEN])
    return token.isascii() and any(hmac.compare_digest(token, each) for each in valid)


async def _session(request: web.Request) -> web.Response:
    return reply({"token": request.app[PAGE_TOKEN]})


async def _metrics(request: web.Request) -> web.Response:
    from node.api.metrics import scrape

    return scrape(await status(request.app[NODE]))


@cache
def _arguments(operation: operations.Operation) -> type[msgspec.Struct]:
    """Build the type that validates an operation's arguments: all but the first, the node."""
    hints = typing.get_type_hints(operation, include_extras=True)
    fields = [
        (p.name, hints[p.name], msgspec.NODEFAULT if p.default is p.empty else p.default)
        for p in list(inspect.signature(operation).parameters.values())[1:]
    ]
    return msgspec.defstruct("Arguments", fields, forbid_unknown_fields=True)


async def _operate(request: web.Request) -> web.StreamResponse:
    """Call the operation that the URL names, with arguments from the body or the query."""
    name, node = request.match_info["operation"], request.app[NODE]
    allowed = {"GET": READING, "POST": READING + ACTING}
    operation = next((o for o in allowed.get(request.method, ()) if o.__name__ == name), None)
    if not operation:
        return reply({"error": f"There is no operation {request.method} {name!r}."}, 404)
    try:
        if body := await _body(request):
            arguments = msgspec.json.decode(body, type=_arguments(operation))
        else:
            arguments = msgspec.convert(dict(request.query), _arguments(operation), strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise LoremeshError(f"Bad request: {error!s:.200}") from None
    values = msgspec.structs.asdict(arguments)
    for key, value in values.items():
        if isinstance(value, str) and len(value) > limits.ARGUMENT_CHARS:
            raise LoremeshError(f"Bad request: `{key}` is over {limits.ARGUMENT_CHARS} characters.")
    result = await operation(node, **values)
    return await _stream(request, result) if isinstance(result, Note) else reply(result)


async def _body(request: web.Request) -> bytes:
    if (request.content_length or 0) > limits.REQUEST_BYTES:
        raise web.HTTPRequestEntityTooLarge(limits.REQUEST_BYTES, request.content_length or 0)
    try:
        async with asyncio.timeout(limits.STRANGER_SECONDS):
            return await request.read()
    except TimeoutError:
        slow = f"The request took over {limits.STRANGER_SECONDS} seconds to arrive."
        raise web.HTTPRequestTimeout(text=slow) from None
    except (web.RequestPayloadError, HttpProcessingError):
        raise LoremeshError("Bad request: its body is not framed as its headers say.") from None


async def _stream(request: web.Request, note: Note) -> web.StreamResponse:
    worker, blob = (await request.app[NODE].parts()).worker, note.blob or ""
    headers = {"Content-Type": "application/octet-stream"}
    if note.size <= IN_MEMORY:
        return web.Response(body=await worker.call(lambda v: v.read(blob)), headers=headers)
    chunks = await worker.call(lambda vault: vault.stream(blob))
    response = web.StreamResponse(headers=headers)
    response.content_length = note.size
    await response.prepare(request)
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
