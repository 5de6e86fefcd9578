"""Real vaults, stores and folders with no network between them, stepped by a clock of our own."""

import os
import time
from concurrent.futures import wait
from contextlib import closing

from protocol import wire
from protocol.commits import object_id
from protocol.signing import Identity
from tests.support.nodes import read, save, traces_of, tree
from vault.binding import Places, start_over
from vault.folder.states import Reading
from vault.guards.copies import PrivateTexts, distinctive
from vault.vault import Bundles, Terms, Vault


class Replica:
    def __init__(self, root, name, read_only=False, disk=None):
        self.read_only, self.obsidian_settings = read_only, False
        self.name, self.identity = name, Identity()
        self.home = root / name
        self.home.mkdir()
        folder = disk / name if disk else self.home / "vault"
        self.places = Places(folder, self.home / "store.git", self.home / "index.db")
        self.folder = self.places.folder
        self.private = PrivateTexts()
        self.now, self.skew = 1000.0, 0
        self.open()

    def open(self):
        self.vault = Vault(
            self.places,
            self.identity,
            self.name,
            lambda: self.private,
            self.clock,
            read_only=self.read_only,
            obsidian_settings=self.obsidian_settings,
        )
        self.parts = self.vault._parts  # tests look inside
        self.history = self.parts.history
        self.vault.open()

    def keep_private(self, text):
        """As if a private file of the workspace held this."""
        self.private.learn(object_id("blob", text.encode()), distinctive(text.encode()))

    def clock(self):
        return time.time_ns() + self.skew * 10**9

    def close(self):
        self.vault.close()

    def restart(self, between=lambda: None, *, clean=True):
        if clean:
            self.vault.export_now()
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
        while self.vault.is_busy():
            assert time.monotonic() < deadline
            if self.parts.states.in_phase(Reading) or self.parts.unpacker:
                time.sleep(0.002)
            wait(filter(None, [self.parts.eraser.work]))
            self.now = max(self.now, self.vault.due(self.now))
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

    def put_back(self, path, content):
        """As an archive is unpacked: with the mtime that the file had long ago."""
        save(self.folder / path, content)
        os.utime(self.folder / path, (1e9, 1e9))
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

    def erase(self, text, path="", *, dry_run=False):
        return self.vault.erase(text and self.vault.search_for(text), path, dry_run=dry_run)

    def receive(self, other):
        """Take the other's commits and blobs without writing them out."""
        self.receive_commits(other)
        self.fetch(other)

    def receive_commits(self, other):
        erasures = self.vault.last_erasures()
        plan, bundles = other.vault.plan(self.vault.landmarks(), erasures), Bundles()
        while plan:
            bundle = other.vault.next_bundle(plan, erasures)
            self.vault.take_bundle(bundles.whole(bundle), lambda node: True)

    def fetch(self, other, asked=(), rounds=10_000):
        """Fetch the wanted blobs that the other has. Returns the bytes that this took to send."""
        vault, lacked, sent = self.vault, set(), 0
        with closing(vault.incoming()) as incoming:
            for _ in range(rounds):
                if not (
                    wanted := vault.choose_blobs(Terms((), lacked, asked, incoming.begun()))[0]
                ):
                    break
                asks = incoming.begin(wanted)
                messages, lacking = other.vault.outgoing(asks, vault.last_erasures())
                for parts in messages:
                    sent += len(wire.encode(parts))
                    incoming.take(parts)
                small, large, wrong = incoming.finish()
                vault.take_blobs(small, large)
                lacked.update(lacking, wrong)
        return sent

    def pull(self, other):
        self.receive(other)
        self.vault.peer_was_heard()
        return self.settle()

    @property
    def files(self):
        return {path: data.decode(errors="replace") for path, data in tree(self.folder).items()}

    @property
    def listed(self):
        return self.vault.conflicts(None, 10**6)

    @property
    def conflicts(self):
        return [(conflict.path, conflict.kind) for conflict in self.listed]

    @property
    def held(self):
        return {spelling: hold.kind for spelling, hold in self.vault.holds().items()}

    @property
    def commits(self):
        return self.history.graph.last_seq()

    def traces_of(self, text):
        """The files of its home, and the git objects of its stores, that hold a text."""
        self.vault.export_now()
        return traces_of(text, self.home)

    def stored_bytes(self):
        self.vault.export_now()
        in_git = self.parts.store.run("cat-file", "--batch-all-objects", "--batch")
        return in_git + b"".join(tree(self.parts.store.large.folder).values())


def meet(*replicas):
    """Exchange until all hold the same commits, and check that they then agree."""
    first, *others = replicas
    for _ in range(5):
        for other in others:
            first.pull(other)
        for other in others:
            other.pull(first)
        if len({tuple(tip.id for tip in r.vault.tips()) for r in replicas}) == 1:
            break
    for other in others:
        assert other.vault.tree() == first.vault.tree()
        assert other.listed == first.listed
