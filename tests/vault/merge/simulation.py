"""One note on simulated nodes that save, meet and merge as real ones do."""

import heapq
import random
from itertools import count

from vault.merge import Version, merge


def run(history, path="note.md"):
    """Merge a list of (parents, bytes[, author]); give the bytes and each (kind, versions)."""
    blobs = {}
    versions = [
        Version(tuple(parents), str(blobs.setdefault(data, len(blobs))), len(data), *author)
        for parents, data, *author in history
    ]
    contents = list(blobs)
    merged = merge(path, versions, lambda blob: contents[int(blob)])
    content = merged.content
    data = history[content][1] if isinstance(content, int) else content
    return data, [(clash.kind, clash.versions) for clash in merged.clashes]


class Mesh:
    """Saves are named (time, number), which is their mesh-wide order."""

    def __init__(self, nodes, start, skews=None, merger=run):
        self.parents, self.data, self.seen, self.carried = {}, {}, {}, {}
        self.authors = {}
        self.skews = skews or [0] * nodes
        self.merger = merger
        self.numbers = count()
        self.merges = {}
        self.heads = [()] * nodes
        if start is not None:
            self.save(0, lambda _: start)
            self.heads = [self.heads[0]] * nodes

    def save(self, node, change):
        parents = self.heads[node]
        before, listed = self.state(parents)
        number = next(self.numbers)
        save = (max([number + self.skews[node], *(time + 1 for time, _ in parents)]), number)
        self.parents[save], self.data[save], self.carried[save] = parents, change(before), listed
        self.authors[save] = f"n{node}"
        self.seen[save] = 1 << number
        for parent in parents:
            self.seen[save] |= self.seen[parent]
        self.heads[node] = (save,)
        return save

    def receive(self, node, saves):
        self.heads[node] = self.newest({*self.heads[node], *saves})

    def newest(self, saves):
        def hidden(save):
            return any(self.seen[other] >> save[1] & 1 for other in saves if other != save)

        return tuple(sorted(save for save in saves if not hidden(save)))

    def final(self):
        return self.state(self.newest(set().union(*self.heads)))

    def state(self, heads):
        """The bytes on disk for these heads, and the saves of each listed conflict."""
        carried = frozenset().union(*(self.carried[head] for head in heads))
        if len(heads) < 2:
            return (self.data[heads[0]] if heads else b""), carried
        if heads not in self.merges:
            saves = self.since_cut(heads)
            index = {save: i for i, save in enumerate(saves)}
            parents = {s: [index[p] for p in self.parents[s] if p in index] for s in saves}
            data, clashes = self.merger(
                [(parents[s], self.data[s], self.authors[s]) for s in saves]
            )
            self.merges[heads] = data, carried | {tuple(saves[i] for i in c) for _, c in clashes}
        return self.merges[heads]

    def since_cut(self, heads):
        waiting, found, rooted = sorted((-t, -n) for t, n in heads), set(heads), False
        while len(waiting) > 1 or (rooted and waiting):
            time, number = heapq.heappop(waiting)
            parents = self.parents[-time, -number]
            rooted = rooted or not parents
            for parent in set(parents) - found:
                found.add(parent)
                heapq.heappush(waiting, (-parent[0], -parent[1]))
        return sorted(found)

    def wander(self, rng, steps, act):
        """Let nodes act, and hear from one another within partitions that come and go."""
        nodes = range(len(self.heads))
        for step in range(steps):
            if step % 30 == 0:
                parts = rng.choice([1, 1, 2, 3])
                part = [rng.randrange(parts) for _ in nodes]
            node = rng.choice(nodes)
            if rng.random() < 0.4:
                act(node)
            else:
                peer = rng.choice([peer for peer in nodes if part[peer] == part[node]])
                self.receive(node, self.heads[peer])


class Writers:
    """Random saves of distinct lines, with a record of what was written and removed on purpose."""

    START = b"# Title\n\n" + b"".join(b"field %d: start\n\n" % i for i in range(4))

    def __init__(self, seed, actions, start=START, merger=run):
        self.rng = rng = random.Random(seed)
        self.actions = actions
        nodes = 2 + seed % 9
        self.mesh = Mesh(nodes, start, [rng.randrange(-20, 20) for _ in range(nodes)], merger)
        self.added, self.rewritten, self.removed = [], [], set()

    def play(self, steps):
        self.mesh.wander(self.rng, steps, lambda node: self.mesh.save(node, self.change))
        return self.mesh.final()

    def change(self, data):
        lines = data.splitlines() or [b"# Title"]
        getattr(self, self.rng.choice(self.actions))(lines)
        return b"\n".join([*lines, b""])

    def new_line(self):
        self.added.append(b"line %d" % len(self.added))
        return self.added[-1]

    def append(self, lines):
        lines.append(self.new_line())

    def insert(self, lines):
        lines.insert(self.rng.randint(1, len(lines)), self.new_line())

    def block(self, lines):
        at = self.rng.choice([len(lines), self.rng.randint(1, len(lines))])
        before, after = self.rng.choice([([b""], []), ([], [b""]), ([], [b"- done", b""])])
        lines[at:at] = [*before, self.new_line(), *after]

    def rewrite(self, lines):
        if places := [i for i, line in enumerate(lines) if line.startswith((b"field", b"*"))]:
            at = self.rng.choice(places)
            self.removed.add(lines[at])
            opening = self.rng.choice([lines[at][:9], b"*"])
            lines[at] = b"%s%x" % (opening, self.rng.getrandbits(40))
            self.rewritten.append(lines[at])

    def cut(self, lines):
        at = self.rng.randint(1, len(lines))
        block, lines[at : at + 3] = lines[at : at + 3], []
        return block

    def delete(self, lines):
        self.removed.update(self.cut(lines))

    def move(self, lines):
        block = self.cut(lines)
        at = self.rng.randint(1, len(lines))
        lines[at:at] = block
