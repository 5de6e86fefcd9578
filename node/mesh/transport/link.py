"""One connection to a peer. It carries both directions, whichever side dialled."""

import asyncio
import logging
import socket
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import count
from typing import Any, Protocol, TypeVar

from aiohttp import WSMsgType

from protocol import limits, wire
from protocol.errors import LoremeshError, PeerError

log = logging.getLogger("mesh")
A = TypeVar("A")
_BEAT_SECONDS, _SILENCE_SECONDS = 20, 70
# The kernel notices a pulled cable within about seven seconds, at no cost to an idle node.
_TCP_OPTIONS = {
    "TCP_KEEPIDLE": 3,
    "TCP_KEEPALIVE": 3,  # the same, on macOS
    "TCP_KEEPINTVL": 1,
    "TCP_KEEPCNT": 4,
    "TCP_USER_TIMEOUT": 7000,
    "TCP_NOTSENT_LOWAT": 128 * limits.KIB,  # keeps a note from queueing behind an attachment
}


class Socket(Protocol):
    """What aiohttp's client and server WebSockets have in common."""

    async def send_bytes(self, data: bytes) -> None: ...
    async def receive(self) -> Any: ...
    def get_extra_info(self, name: str, default: Any = None) -> Any: ...


class LinkClosedError(LoremeshError):
    pass


class RequestRefusedError(LoremeshError):
    """A request is answered with `wire.Refused`. The asker sees the text as the reason."""


Progress = Callable[[wire.Chunk], None]
SendChunk = Callable[[list[wire.Part]], Awaitable[None]]


class Handler(Protocol):
    def notice(self, link: "Link", message: wire.Notice) -> None: ...
    async def answer(
        self, link: "Link", question: wire.Question, send: SendChunk
    ) -> wire.Answer: ...


class LinkServer(Protocol):
    """Takes over each link that the listener or the dialer has made."""

    async def serve(self, link: "Link") -> None: ...
    def is_stopping(self) -> bool: ...


class Link:
    def __init__(
        self, connection: Socket, node: str, *, dialled: bool, is_node_stopping: Callable[[], bool]
    ) -> None:
        self._socket, self.node, self.dialled = connection, node, dialled
        self.since = self._heard = time.monotonic()
        self.hello: wire.Hello
        self.has_greeted = False
        self._is_node_stopping = is_node_stopping
        self.skew = 0.0  # how far the peer's clock is ahead
        self.local_host, self.remote_host = self._host("sockname"), self._host("peername")
        self._outgoing: deque[tuple[bytes, asyncio.Future[None] | None]] = deque()
        self._backlog = 0
        self._has_work = asyncio.Event()
        self._closed: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._ids = count()
        self._asked: dict[int, tuple[asyncio.Future[wire.Answer], Progress | None]] = {}
        self._answering = 0
        self._wants = asyncio.Semaphore(limits.OPEN_WANTS)
        self._paid_until = 0.0
        self._is_ending = False
        if tcp := connection.get_extra_info("socket"):
            with suppress(OSError):  # macOS refuses once the other end has reset the connection
                tcp.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name, value in _TCP_OPTIONS.items():
                with suppress(AttributeError, OSError):  # each system has only some
                    tcp.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

    async def greet(self, hello: wire.Hello) -> None:
        async with asyncio.timeout(limits.STRANGER_SECONDS):
            await self._socket.send_bytes(wire.encode(hello))
            self.hello = await self.expect(wire.Hello)
        self.has_greeted, self.skew = True, self.hello.time - time.time()

    async def expect(self, kind: type[A]) -> A:
        """Receive the next message, on a link that does not run yet."""
        async with asyncio.timeout(limits.STRANGER_SECONDS):
            if not isinstance(message := await self._receive(), kind):
                raise PeerError(f"it did not open with {kind.__name__}")
        return message

    @contextmanager
    def contained(self) -> Iterator[None]:
        """Close only this link if anything fails in the block. Put all work for a peer in one."""
        try:
            yield
        except* PeerError as errors:
            log.warning("Closed the link to %s: %s", self.node[:8], errors.exceptions[0])
            self.close(str(errors.exceptions[0]))
        except* (LoremeshError, OSError) as errors:
            self.close(str(errors.exceptions[0]) or "the connection broke")
        except* Exception:
            if not self._is_node_stopping():  # when a last message finds no task to be had
                log.exception("Closed the link to %s on a fault in Loremesh", self.node[:8])
            self.close("this node failed; its log says why")

    async def run(self, handler: Handler) -> str:
        """Serve the link until it ends, and say why it did."""
        try:
            with self.contained():
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._read(handler, tasks))
                    tasks.create_task(self._write())
                    tasks.create_task(self._keep_alive())
                    raise LinkClosedError(await asyncio.shield(self._closed))
        finally:
            self.close("this node is stopping")
            for waiting, _ in self._asked.values():
                if not waiting.done():
                    waiting.set_exception(
                        LinkClosedError(f"the link closed: {self._closed.result()}")
                    )
        return self._closed.result()

    def close(self, reason: str) -> None:
        if not self._closed.done():
            self._closed.set_result(reason)

    async def wait_closed(self) -> None:
        await asyncio.shield(self._closed)

    def close_after(self, last: wire.Frame, reason: str) -> None:
        """Send a last message, and close once it has gone or a second has passed."""
        sent: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        sent.add_done_callback(lambda _: self.close(reason))
        asyncio.get_running_loop().call_later(1, self.close, reason)
        self.send(last, sent)
        self._is_ending = True

    def send(self, message: wire.Frame | bytes, sent: asyncio.Future[None] | None = None) -> None:
        data = message if isinstance(message, bytes) else wire.encode(message)
        self._backlog += len(data)
        if self._backlog > limits.BACKLOG_BYTES:
            self.close("it does not keep up")
        elif not self._is_ending:
            self._outgoing.append((data, sent))
            self._has_work.set()

    async def deliver(self, message: wire.Frame) -> None:
        """Send, and wait until the connection has taken it or has closed."""
        sent: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.send(message, sent)
        await asyncio.wait((sent, self._closed), return_when=asyncio.FIRST_COMPLETED)

    async def ask(
        self, question: wire.Question, expected: type[A], on_chunk: Progress | None = None
    ) -> A:
        if self._closed.done():
            raise LinkClosedError(f"the link closed: {self._closed.result()}")
        request = wire.Request(next(self._ids), question)
        waiting: asyncio.Future[wire.Answer] = asyncio.get_running_loop().create_future()
        self._asked[request.id] = waiting, on_chunk
        self.send(request)
        try:
            answer = await waiting
        finally:
            del self._asked[request.id]
        if isinstance(answer, wire.Refused):
            raise RequestRefusedError(answer.reason)
        if not isinstance(answer, expected):
            raise PeerError("it answered another question")
        return answer

    async def _receive(self) -> wire.Frame:
        frame = await self._socket.receive()
        if frame.type is not WSMsgType.BINARY:
            is_bad = frame.type is WSMsgType.ERROR and str(frame.data)
            raise LinkClosedError(is_bad or "the connection ended")
        self._heard = time.monotonic()
        return wire.decode(frame.data, wire.FRAME)

    async def _read(self, handler: Handler, tasks: asyncio.TaskGroup) -> None:
        while True:
            match message := await self._receive():
                case _ if self._is_ending or self._closed.done():
                    return
                case wire.Request() if self._answering >= limits.OPEN_REQUESTS:
                    self.send(wire.Reply(message.id, wire.Refused("it is busy")))
                case wire.Request():
                    self._answering += 1
                    tasks.create_task(self._answer(handler, message))
                case wire.Reply() | wire.Chunk():
                    self._take_reply(message)
                case _:
                    handler.notice(self, message)
            if not _carries_the_vault(message):
                await self._pace()

    async def _pace(self) -> None:
        """Wait if messages come too fast, which leaves a flood in the sender's own buffers."""
        now = time.monotonic()
        self._paid_until = (
            max(self._paid_until, now - limits.MESSAGE_BURST / limits.MESSAGE_RATE)
            + 1 / limits.MESSAGE_RATE
        )
        await asyncio.sleep(self._paid_until - now)

    def _take_reply(self, message: wire.Reply | wire.Chunk) -> None:
        waiting, on_chunk = self._asked.get(message.id, (None, None))
        if not waiting or waiting.done():
            return
        if isinstance(message, wire.Reply):
            waiting.set_result(message.answer)
        elif on_chunk:
            try:
                on_chunk(message)
            except (LoremeshError, OSError) as error:
                waiting.set_exception(error)

    async def _answer(self, handler: Handler, request: wire.Request) -> None:
        async def send_chunk(parts: list[wire.Part]) -> None:
            await self.deliver(wire.Chunk(request.id, parts))

        try:
            is_bulk = isinstance(request.question, wire.Want | wire.Fetch)
            async with self._wants if is_bulk else nullcontext():
                answer = await handler.answer(self, request.question, send_chunk)
        except RequestRefusedError as error:
            answer = wire.Refused(str(error)[:1000])
        except (LoremeshError, OSError) as error:
            # The text of a local failure can name a private file, so it stays here.
            log.warning("A peer's request failed: %s", error)
            answer = wire.Refused("it could not do that; its log says why")
        finally:
            self._answering -= 1
        self.send(wire.Reply(request.id, answer))

    async def _write(self) -> None:
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            while self._outgoing:
                data, sent = self._outgoing.popleft()
                await self._socket.send_bytes(data)
                self._backlog -= len(data)
                if sent:
                    sent.set_result(None)

    async def _keep_alive(self) -> None:
        """Send beats, and close a silent link. TCP would not: a frozen process's kernel answers."""
        while time.monotonic() - self._heard < _SILENCE_SECONDS:
            await asyncio.sleep(_BEAT_SECONDS)
            self.send(wire.Beat())
        self.close("it went silent")

    def _host(self, end: str) -> str:
        return str((self._socket.get_extra_info(end) or [""])[0]).removeprefix("::ffff:")


def _carries_the_vault(message: wire.Frame) -> bool:
    if isinstance(message, wire.Request):
        return isinstance(message.question, wire.Want | wire.Fetch)
    return isinstance(message, wire.Push | wire.Pulse | wire.Chunk | wire.Reply)
