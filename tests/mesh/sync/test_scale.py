"""Many nodes on the real replication logic, joined by in-memory connections."""

import asyncio
import os
import resource
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import WSMsgType

from node.mesh.sync import peers as pulses
from node.mesh.sync.replication import Replication
from node.mesh.transport import link as transport
from node.mesh.transport.link import Link
from protocol import wire
from tests.support.nodes import read, save
from tests.support.vaults import Replica
from vault.worker import Worker


class End:
    def __init__(self):
        self.inbox = asyncio.Queue()

    async def send_bytes(self, data):
        self.other.inbox.put_nowait(SimpleNamespace(type=WSMsgType.BINARY, data=data))

    async def receive(self):
        return await self.inbox.get()

    def get_extra_info(self, name, default=None):
        return default


class Simulated:
    def __init__(self, replica, known, tasks, received):
        self.replica, self.id, self.received = replica, replica.identity.id, received
        self.worker = Worker(replica.vault)
        roster = SimpleNamespace(
            may_write=known.__contains__, is_writer=known.__contains__, label=str
        )
        membership = SimpleNamespace(identity=replica.identity, roster=roster)
        self.replication = Replication(membership, self.worker, tasks, lambda commits: None)

    def notice(self, link, message):
        self.received[type(message).__name__] += 1
        peer = self.replication.peers[link.node]
        if isinstance(message, wire.Pulse):
            self.replication.heard(peer, message)
        elif isinstance(message, wire.Push):
            self.replication.pushed(peer, message)

    async def answer(self, link, question, send):
        self.received[type(question).__name__] += 1
        peer = self.replication.peers[link.node]
        return await self.replication.answers.answer(question, peer, send)


async def until(condition):
    async with asyncio.timeout(100):
        while not condition():
            await asyncio.sleep(0.01)


async def cost_of_a_save(folder, size, shape, saves=10):
    """Messages and CPU milliseconds per save, over all the nodes."""
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(size + 8))
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(limit, 10_000), limit))
    received, known, running = Counter(), {}, []
    async with asyncio.TaskGroup() as tasks:
        nodes = [Simulated(Replica(folder, f"n{n}"), known, tasks, received) for n in range(size)]
        known.update((node.id, node) for node in nodes)
        for node in nodes:
            running.append(tasks.create_task(node.worker.run(node.replication.announce)))
            running.append(tasks.create_task(node.replication.peers.send_pulses()))
        for a, b in shape(nodes):
            near, far = End(), End()
            near.other, far.other = far, near
            for node, other, end in ((a, b, near), (b, a, far)):
                link = Link(end, other.id, dialled=node is a, is_node_stopping=lambda: False)
                node.replication.add(link, None)
                running.append(tasks.create_task(link.run(node)))
        peers = [peer for node in nodes for peer in node.replication.peers.values()]
        await until(lambda: all(p.pulse and not p.behind.is_set() for p in peers))
        await asyncio.gather(*(node.worker.idle() for node in nodes))
        received.clear()
        started = time.process_time()
        for number in range(saves):
            name = f"{number}.md"
            save(nodes[number * 7 % size].replica.folder / name, os.urandom(500).hex())
            await until(lambda: all(read(node.replica.folder / name) for node in nodes))  # noqa: B023
        spent = time.process_time() - started
        for node in nodes:
            for peer in list(node.replication.peers):
                node.replication.remove(peer)
        for task in running:
            task.cancel()
    return {kind: count / saves for kind, count in received.items()}, 1000 * spent / saves


def everyone(nodes):
    return combinations(nodes, 2)


def two_hubs(nodes):
    return [nodes[:2], *((hub, leaf) for hub in nodes[:2] for leaf in nodes[2:])]


@pytest.mark.timeout(600)  # a busy machine takes minutes
@pytest.mark.parametrize(("size", "shape"), [(100, everyone), (20, two_hubs), (10, pairwise)])
async def test_a_save_takes_about_one_message_a_node(tmp_path, monkeypatch, size, shape):
    monkeypatch.setattr("node.mesh.sync.peers._PULSE_SECONDS", 3600)  # those are not per save
    monkeypatch.setattr("node.mesh.transport.link._BEAT_SECONDS", 3600)  # nor are these
    messages, _ = await cost_of_a_save(tmp_path, size, shape, saves=5)
    assert size - 1 <= sum(messages.values()) <= 2 * size


if __name__ == "__main__":
    pulses._PULSE_SECONDS = transport._BEAT_SECONDS = 3600
    for nodes in (25, 50, 100):
        with tempfile.TemporaryDirectory() as scratch:
            sent, cpu = asyncio.run(cost_of_a_save(Path(scratch), nodes, everyone, saves=20))
        print(f"{nodes} nodes: {sum(sent.values()):.0f} messages and {cpu:.0f} ms of CPU a save")
