"""Random lives of three to six real vaults, with partitions and skewed clocks."""

import os
import shutil
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from tests.support.vaults import Replica, meet

nodes = picks = st.integers(0, 59)
names = st.sampled_from(["a.md", "b.md", "A.md", "d/a.md", "d/c.md", "d", "e.bin"])
SHARED = "# Shared\n"


class Lives(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root, self.replicas = Path(tempfile.mkdtemp()), []
        self.numbers, self.appended, self.written, self.removed = count(), [], set(), set()

    @initialize(size=st.integers(3, 6))
    def start(self, size):
        self.replicas = [Replica(self.root, f"n{number}") for number in range(size)]
        first = self.replicas[0].save("log.md", SHARED)
        for name in ("a.md", "b.md", "d/c.md"):
            first.save(name, self.line() + self.line() + self.line())
        meet(*self.replicas)

    def line(self):
        self.written.add(line := f"line {next(self.numbers)}\n")
        return line

    def node(self, number):
        replica = self.replicas[number % len(self.replicas)]
        replica.now += 61  # so that no burst counts as a mass deletion
        return replica

    def note(self, replica, pick, shared=False):
        paths = sorted(path for path in replica.files if path.startswith("log") == shared)
        return paths[pick % len(paths)] if paths else None

    def is_free(self, replica, name):
        path = replica.folder / name
        return not path.exists() and not path.parent.is_file()

    @rule(node=nodes)
    def append_to_the_shared_note(self, node):
        self.appended.append(line := self.line())
        self.node(node).append(self.note(self.node(node), 0, shared=True), line)

    @rule(name=st.integers(0, 3))
    def rename_the_shared_note(self, name):
        replica = self.node(0)
        replica.rename(self.note(replica, 0, shared=True), f"log{name}.md")

    @rule(node=nodes, pick=picks, at=picks, action=st.sampled_from(["insert", "rewrite", "remove"]))
    def edit(self, node, pick, at, action):
        replica = self.node(node)
        if path := self.note(replica, pick):
            lines = replica.files[path].splitlines(keepends=True)
            at %= len(lines) + 1
            end = at + (action != "insert")
            self.removed.update(lines[at:end])
            lines[at:end] = [] if action == "remove" else [self.line()]
            replica.save(path, "".join(lines))

    @rule(node=nodes, name=names)
    def create(self, node, name):
        if self.is_free(replica := self.node(node), name):
            padding = "\0" * 140_000 + "\n" if name.endswith(".bin") else ""
            replica.save(name, padding + self.line())

    @rule(node=nodes, pick=picks, name=names)
    def rename(self, node, pick, name):
        replica = self.node(node)
        if (path := self.note(replica, pick)) and self.is_free(replica, name):
            replica.rename(path, name)

    @rule(node=nodes, pick=picks)
    def delete(self, node, pick):
        replica = self.node(node)
        if path := self.note(replica, pick):
            self.removed.update(replica.files[path].splitlines(keepends=True))
            replica.delete(path)

    @rule(node=nodes, other=nodes, how=st.sampled_from(["all", "all", "commits", "unwritten"]))
    def hear_from(self, node, other, how):
        self.node(node).receive_commits(self.node(other))
        if how != "commits":
            self.node(node).fetch(self.node(other))
        if how != "unwritten":
            self.node(node).settle()

    @rule(node=nodes, skew=st.sampled_from([-86400, -1, 0, 1, 86400]))
    def set_clock(self, node, skew):
        self.node(node).skew = skew

    def teardown(self):
        try:
            if self.replicas:
                self.check()
        finally:
            for replica in self.replicas:
                replica.close()
            shutil.rmtree(self.root)

    def check(self):
        meet(*self.replicas)
        first = self.replicas[0]
        assert all((r.files, r.held) == (first.files, {}) for r in self.replicas)
        [shared] = [text for path, text in first.files.items() if path.startswith("log")]
        assert Counter(shared.splitlines(keepends=True)) == Counter([SHARED, *self.appended])
        history, texts = first.history, list(first.files.values())
        for version in (version for conflict in first.listed for version in conflict.versions):
            if note := first.vault.version_at(version.path, version.commit):
                texts.append(history.objects.read(note.blob).decode())
        found = {line for text in texts for line in text.splitlines(keepends=True)}
        assert self.written - self.removed - found == set()
        first.vault.export_now()
        assert first.parts.store.damage() is None


TestLives = Lives.TestCase
TestLives.settings = settings(max_examples=int(os.environ.get("LIVES", 25)), stateful_step_count=50)
