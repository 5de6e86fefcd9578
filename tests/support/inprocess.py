"""Real nodes that share one event loop, on loopback, and a member that says what a test wants."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack, suppress

import aiohttp
import pytest

from node.api import forgetting, history, operations
from node.cli.foreground import _is_our_fault
from node.daemon.node import Node
from node.daemon.status import status
from node.home import Home
from node.mesh.trust import tls
from node.mesh.trust.members import Membership
from node.setup import config_with, set_up
from protocol import wire
from protocol.versions import LINK_VERSION, MERGE_VERSION, SPEC_VERSION
from tests.support.nodes import read, save


async def until(condition, what="", seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        await asyncio.sleep(0.005)
    return value


class LocalNode:
    def __init__(self, folder, name, **settings):
        self.home, self.task = Home(folder), None
        self.home.path.mkdir()
        self.vault, self.workspace = self.home.path / "vault", self.home.path / "workspace"
        settings = {"name": name, "listen": "127.0.0.1", "port": 0, "mdns": False} | settings
        set_up(self.home, config_with(self.home, settings), None)

    async def start(self):
        self.node = Node(self.home, config_with(self.home, {}))
        self.task = asyncio.create_task(self.node.run())
        await self.node.parts()
        await until(lambda: self.node.steward.last_maintenance, "the first maintenance")
        return self

    async def stop(self):
        """Also fails the test if the node had ended by itself."""
        if task := self.task:
            self.task = None
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    async def call(self, operation, **arguments):
        module = next(m for m in (operations, history, forgetting) if hasattr(m, operation))
        return await getattr(module, operation)(self.node, **arguments)

    async def status(self):
        return await status(self.node)

    async def join(self, inviter, **terms):
        code = (await inviter.call("invite", **terms))["code"]
        return await self.call("join", code=code, at=inviter.address)

    async def recheck(self):
        """Look at the workspace now, and not at the next tick."""
        return await self.call("check", member=self.id)

    async def write(self, path, text):
        save(self.vault / path, text)
        await (await self.node.parts()).worker.idle(rescan=True)

    async def receives(self, path, text):
        await until(lambda: read(self.vault / path) == text.encode(), f"{path} to arrive")

    @property
    def parts(self):
        return self.node._parts

    @property
    def mesh(self):
        return self.parts.mesh

    @property
    def id(self):
        return tls.load_identity(self.home).id

    @property
    def address(self):
        return f"127.0.0.1:{self.node.port}"

    @property
    def members(self):
        return set(self.parts.membership.roster.members)


async def connected(*nodes):
    wanted = {node.id for node in nodes}
    await until(
        lambda: all(wanted <= {n.parts.me, *n.parts.replication.peers} for n in nodes),
        "every node to sync with every other",
    )


async def part(first, second, monkeypatch):
    """Keep two members from linking, so that all between them goes through the third."""
    for node, other in ((first, second.id), (second, first.id)):
        links = node.parts.links

        def admit(link, other=other, admit=links.admit):
            return link.node != other and admit(link)

        monkeypatch.setattr(links, "admit", admit)
    first.parts.links[second.id].close("the test parts them")
    await until(
        lambda: second.id not in first.parts.links and first.parts.links.relay_for(second.id)
    )


class Puppet:
    """Holds a stopped member's key, and sends raw frames with it."""

    def __init__(self, stopped, session):
        self.membership = Membership(
            stopped.home, tls.load_identity(stopped.home), lambda records: None
        )
        self.identity, self._session = self.membership.identity, session

    def hello(self, **changes):
        fields = {
            "wire": LINK_VERSION,
            "merge": MERGE_VERSION,
            "spec_version": SPEC_VERSION,
            "instance": "puppet",
        }
        fields |= {"listen": None, "port": 9, "time": time.time(), "reports": {}}
        return wire.Hello(**fields | changes)

    async def dial(self, target, greet=True):
        self.socket = await self._session.ws_connect(
            f"https://{target.address}/link",
            ssl=self.membership.client_context,
            timeout=aiohttp.ClientWSTimeout(ws_close=0.1),
        )
        if greet:
            await self.send(self.hello(port=target.node.port))
            await self.next(wire.Members)
        return self

    async def send(self, *messages):
        for message in messages:
            data = message if isinstance(message, bytes) else wire.encode(message)
            await self.socket.send_bytes(data)

    async def next(self, kind):
        """The next message of a kind, or None once the link has closed."""
        async with asyncio.timeout(8):
            while (frame := await self.socket.receive()).type is aiohttp.WSMsgType.BINARY:
                if isinstance(message := wire.decode(frame.data, wire.FRAME), kind):
                    return message
        return None

    async def ask(self, question):
        await self.send(wire.Request(0, question))
        return (await self.next(wire.Reply)).answer

    async def is_cut_off(self):
        return await self.next(()) is None


class Cluster:
    def __init__(self, folder, stack):
        self._folder, self._stack, self._count = folder, stack, 0

    async def node(self, name, **settings):
        self._count += 1
        node = LocalNode(self._folder / f"{name}-{self._count}", name, **settings)
        self._stack.push_async_callback(node.stop)
        return await node.start()

    async def mesh(self, *names, **settings):
        nodes = [await self.node(name, **settings) for name in names]
        for node in nodes[1:]:
            await node.join(nodes[0])
        await connected(*nodes)
        return nodes

    async def session(self):
        connector = aiohttp.TCPConnector(limit=0)
        return await self._stack.enter_async_context(aiohttp.ClientSession(connector=connector))

    async def puppet(self, node):
        await node.stop()
        return Puppet(node, await self.session())


@pytest.fixture
async def cluster(tmp_path, caplog):
    """Fails the test if a node logged a traceback."""
    caplog.set_level(logging.ERROR, "zeroconf")  # as a running node does
    caplog.handler.setLevel(logging.INFO)
    async with AsyncExitStack() as stack:
        yield Cluster(tmp_path, stack)
    records = [*caplog.get_records("call"), *caplog.records]
    logged = [r for r in records if r.exc_info and (r.name != "aiohttp.server" or _is_our_fault(r))]
    assert not logged, logging.Formatter().format(logged[0])
