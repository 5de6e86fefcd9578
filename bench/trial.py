"""One tool's turn: the sizes of the work, and the clusters that it runs on."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median, quantiles

from bench import usage
from bench.cluster import Cluster
from bench.notes import Files, make_notes

Figures = dict[str, float]  # each label ends with its unit
STANDARD_NOTES = 10_000


@dataclass(frozen=True)
class Sizes:
    """Every other size follows from `notes`."""

    notes: int = STANDARD_NOTES
    saves: int = 30
    idle_seconds: float = 30
    nodes: tuple[int, ...] = (5, 12, 25)

    def scaled(self, standard: int) -> int:
        return max(standard * self.notes // STANDARD_NOTES, 1)


class Trial:
    def __init__(self, make: Callable[[ExitStack, int], Cluster], sizes: Sizes) -> None:
        self.make, self.sizes = make, sizes
        self._stack = ExitStack()
        self.running: Cluster | None = None
        self._pair: Cluster | None = None
        self._is_fresh = False
        self.first_sync: Figures = {}

    def close(self) -> None:
        self._pair = self.running = None
        self._stack.close()

    def new(self, notes: Files, size: int = 2) -> tuple[Cluster, Figures]:
        """A cluster just after its first sync. It replaces the last, so that one runs at a time."""
        cluster = self.stopped(notes, size)
        figures = {"time (s)": cluster.start_and_wait(notes, 60 + len(notes) / 200)}
        cluster.calm()
        figures["peak memory (MiB)"] = max(usage.memory_mib(p, peak=True) for p in cluster.pids)
        figures["memory afterwards (MiB)"] = max(map(usage.memory_mib, cluster.pids))
        return cluster, figures

    def stopped(self, notes: Files, size: int = 2) -> Cluster:
        self.close()
        self.running = cluster = self.make(self._stack, size)
        cluster.fill(notes)
        return cluster

    def pair(self) -> Cluster:
        """Two nodes with the standard vault, shared by the scenarios that follow each other."""
        if not self._pair:
            self._pair, self.first_sync = self.new(make_notes(self.sizes.notes))
            self._is_fresh = True
        return self._pair

    def steady_pair(self) -> Cluster:
        """Tuned Syncthing tends to spin after bulk work, until it is restarted."""
        pair = self.pair()
        if self._is_fresh or not pair.calm():
            pair.restart()
        self._is_fresh = False
        return pair

    def saves(self, cluster: Cluster, *, spaced: bool = True, truncate: bool = False) -> Figures:
        """Spaced saves fall at every point of a tool's timers. Others follow each arrival."""
        times = []
        for _ in range(3 if cluster.is_slow else self.sizes.saves):
            edit = cluster.edits(1)
            if spaced:
                time.sleep(cluster.chance.uniform(0.3, 1.3))
            times.append(1000 * cluster.deliver(edit, truncate=truncate))
        p95 = quantiles(times, n=20, method="inclusive")[-1]
        return {"p50 (ms)": median(times), "p95 (ms)": p95}
