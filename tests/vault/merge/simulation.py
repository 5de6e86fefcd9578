"""One note on simulated nodes that save, meet and merge as real ones do."""

from protocol.commits import object_id
from vault.merge import Merger, Version, trunk


class Past:
    """Versions in memory. Each save's operations are recorded by a merger of its own."""

    def __init__(self, path="note.md"):
        self.path, self.versions, self.blobs, self.recorded = path, [], {}, {}
        self.reads = self.lookups = 0

    def version(self, number):
        self.lookups += 1
        return self.versions[number]

    def operations(self, version):
        return self.recorded[version.id]

    def derived(self, version, operations):
        pass

    def chunks(self, version, start=0):
        self.reads += 1
        yield self.blobs[version.blob][start:]

    def save(self, parents, data, node=None, time=None, merger=None, guessed=False):
        number, parents = len(self.versions), [self.versions[parent] for parent in parents]
        time = number if time is None else time
        rank = max([time, *(parent.order[0][0] + 1 for parent in parents)])
        self.blobs[blob := object_id("blob", data)] = data
        self.recorded[number] = (merger or Merger(self)).operations(self.path, parents, data)
        base = trunk(parents, self)
        order, ids = ((rank,), f"{number:09}", ""), tuple(parent.id for parent in parents)
        node = node or f"n{number}"
        self.versions.append(
            Version(number, order, ids, base and base.id, node, time, blob, len(data), guessed)
        )
        return number

    def merge(self, heads, merger=None):
        merged = (merger or Merger(self)).merge(self.path, [self.versions[head] for head in heads])
        return self.blobs[merged.head.blob][: merged.kept] + merged.data, merged.clashes


def merged(history, path="note.md"):
    """Merge a list of (parents, bytes[, node]), saved in that order."""
    past = Past(path)
    for parents, *save in history:
        past.save(parents, *save)
    followed = {parent for parents, *_ in history for parent in parents}
    return past.merge(set(range(len(history))) - followed)


def run(history, path="note.md"):
    """The bytes, and each (kind, versions) that is listed."""
    data, clashes = merged(history, path)
    listed = {(c.kind, tuple(sorted(side.version.id for side in c.sides))) for c in clashes}
    return data, sorted(listed)


class Mesh:
    """Each node has a merger of its own, which remembers only what that node merged."""

    def __init__(self, nodes, start, skews=None, path="note.md"):
        self.past = Past(path)
        self.mergers = [Merger(self.past) for _ in range(nodes)]
        self.seen, self.carried, self.results = [], [], {}
        self.skews = skews or [0] * nodes
        self.heads = [()] * nodes
        if start is not None:
            self.heads = [(self.save(0, lambda _: start),)] * nodes

    def save(self, node, change, guessed=False):
        parents = self.heads[node]
        before, listed = self.state(parents, self.mergers[node])
        time = len(self.seen) + self.skews[node]
        merger = self.mergers[node]
        save = self.past.save(parents, change(before), f"n{node}", time, merger, guessed)
        self.seen.append(1 << save)
        for parent in parents:
            self.seen[save] |= self.seen[parent]
        self.carried.append(listed)
        self.heads[node] = (save,)
        return save

    def receive(self, node, saves):
        self.heads[node] = self.newest({*self.heads[node], *saves})

    def newest(self, saves):
        def hidden(save):
            return any(self.seen[other] >> save & 1 for other in saves if other != save)

        return tuple(sorted(save for save in saves if not hidden(save)))

    def final(self):
        """All nodes agree with one that remembers nothing."""
        heads = self.newest(range(len(self.seen)))
        results = {self.state(heads, merger) for merger in (None, *self.mergers[:3])}
        assert len(results) == 1
        return results.pop()

    def state(self, heads, merger=None):
        """The bytes on disk for these heads, and the clashes that are listed."""
        if not heads:
            return b"", frozenset()
        data, clashes = self.past.merge(heads, merger)
        return data, frozenset(clashes).union(*(self.carried[head] for head in heads))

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
