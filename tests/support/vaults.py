"""Real vaults, stores and folders with no network between them, stepped by a clock of our own."""

import asyncio
import os
import time
from contextlib import closing

from node.mesh.sync.transfer import Incoming, outgoing
from protocol.signing import Identity
from tests.support.nodes import read, save, tree
from vault.binding import Places, start_over
from vault.exchange import send as outbox
from vault.exchange.receive import take_bundle, take_stored
from vault.review import actions as review
from vault.vault import Vault


async def transfer(source, order, target):
    with closing(Incoming(target)) as incoming:
        for chunk in outgoing(source, order):
            incoming.take(*chunk)
        await incoming.finish()


class Replica:
    def __init__(self, root, name):
        self.name, self.identity = name, Identity()
        self.home = root / name
        self.home.mkdir()
        self.places = Places(self.home / "vault", self.home / "store.git", self.home / "index.db")
        self.folder = self.places.folder
        self.private = set()
        self.now, self.skew = 1000.0, 0
        self.open()

    def open(self):
        self.vault = Vault(self.places, self.identity, self.name, lambda: self.private, self.clock)
        self.vault.open()

    def clock(self):
        return time.time_ns() + self.skew * 10**9

    def close(self):
        self.vault.close()

    def restart(self, between=lambda: None, *, clean=True):
        if clean:
            self.vault.checkpoints.make()
        self.close()
        between()
        self.open()
        return self.settle()

    def join(self, member):
        self.restart(lambda: start_over(self.places, "join"))
        self.pull(member)

    def step(self):
        self.vault.step(self.now, lambda commits: None)

    def settle(self, hints=("",)):
        self.vault.hint(hints)
        deadline = time.monotonic() + 60
        while (due := self.vault.busy_until(self.now)) is not None:
            assert time.monotonic() < deadline
            if self.vault.reader.large or self.vault.write_out.extracting:
                time.sleep(0.002)
            self.now = max(self.now, due)
            self.step()
        return self

    def wait(self, seconds):
        self.now += seconds
        self.step()
        return self.settle()

    def write(self, path, content):
        save(self.folder / path, content)
        os.utime(self.folder / path, ns=(self.clock(), self.clock()))

    def save(self, path, content):
        self.write(path, content)
        return self.settle()

    def append(self, path, text):
        return self.save(path, (read(self.folder / path) or b"") + text.encode())

    def rename(self, old, new):
        (self.folder / new).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / old).rename(self.folder / new)
        return self.settle()

    def delete(self, *paths):
        for path in paths:
            (self.folder / path).unlink()
        return self.settle()

    def receive(self, other, lanes=(False, True)):
        """Take the other's commits without writing them out."""
        history = self.vault.history
        for heavy in lanes:
            while not all(history.graph.find(tip.id) for tip in other.tips(heavy)):
                answer = outbox.answer(other.vault.history, history.graph.landmarks(), heavy)
                if isinstance(answer, outbox.Bundle):
                    assert take_bundle(history, answer, lambda node: True)
                else:
                    other.vault.checkpoints.make()
                    self.vault.checkpoints.make()
                    asyncio.run(transfer(other.vault.store, answer, self.vault.store))
                    assert take_stored(history, answer.tips, lambda node: True)

    def pull(self, other):
        self.receive(other)
        self.vault.peer_was_heard()
        return self.settle()

    def tips(self, heavy):
        return [tip for tip in self.vault.history.graph.tips() if tip.heavy == heavy]

    @property
    def files(self):
        return {path: data.decode(errors="replace") for path, data in tree(self.folder).items()}

    @property
    def listed(self):
        return review.conflicts(self.vault.history, None, 10**6)

    @property
    def conflicts(self):
        return [(conflict.path, conflict.kind) for conflict in self.listed]

    @property
    def held(self):
        return {spelling: hold.kind for spelling, hold in self.vault.holds.all.items()}

    @property
    def commits(self):
        return self.vault.history.graph.last_seq()

    def stored_bytes(self):
        self.vault.checkpoints.make()
        return self.vault.store.run("cat-file", "--batch-all-objects", "--batch")


def meet(*replicas):
    """Exchange until all hold the same commits, and check that they then agree."""
    first, *others = replicas
    for _ in range(5):
        for other in others:
            first.pull(other)
        for other in others:
            other.pull(first)
        if len({tuple(tip.id for tip in r.vault.history.graph.tips()) for r in replicas}) == 1:
            break
    for other in others:
        assert other.vault.checkpoints.tree() == first.vault.checkpoints.tree()
        assert other.listed == first.listed
