"""One tool's turn: the sizes of the work, and the clusters that it runs on."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles

from bench import usage
from bench.changes import Change, written
from bench.cluster import Cluster
from bench.notes import Files, make_notes

Figures = dict[str, float]  # each label ends with its unit
STANDARD_NOTES = 10_000
ROUNDS = 3  # of work that writes much


@dataclass(frozen=True)
class Sizes:
    """Every other size follows from `notes`."""

    notes: int = STANDARD_NOTES
    saves: int = 30
    idle_seconds: float = 30
    nodes: tuple[int, ...] = (5, 12, 25)
    earlier_release: Path | None = None  # its `loremesh`

    def scaled(self, standard: int) -> int:
        return max(standard * self.notes // STANDARD_NOTES, 1)


class Trial:
    def __init__(self, make: Callable[[ExitStack, int], Cluster], sizes: Sizes) -> None:
        self.make, self.sizes = make, sizes
        self._stack = ExitStack()
        self.running: Cluster | None = None
        self._pair: Cluster | None = None
        self._is_fresh = False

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
            self.new_pair()
        assert self._pair
        return self._pair

    def new_pair(self) -> Figures:
        """Replace the pair, and give the figures of its first sync."""
        self._pair, figures = self.new(make_notes(self.sizes.notes))
        self._is_fresh = True
        return figures

    def steady_pair(self) -> Cluster:
        """Tuned Syncthing tends to spin after bulk work, until it is restarted."""
        pair = self.pair()
        os.sync()
        if self._is_fresh or not pair.calm(tries=4):
            pair.restart()
        self._is_fresh = False
        return pair

    def pair_with(self, files: Files) -> Cluster:
        """The pair at rest, with these files too."""
        self.steady_pair().deliver(written(files))
        return self.steady_pair()

    def heavy(self, prepare: Callable[[Cluster, int], Change]) -> Figures:
        """The median of a few changes that write much, each begun at rest."""
        times = []
        for number in range(ROUNDS):
            pair = self.steady_pair()
            times.append(pair.deliver(prepare(pair, number)))
        return {"time (s)": median(times)}

    def saves(self, cluster: Cluster, *, spaced: bool = True, truncate: bool = False) -> Figures:
        return self.delays(cluster, lambda: written(cluster.edits(1), truncate=truncate), spaced)

    def delays(
        self, cluster: Cluster, prepare: Callable[[], Change], spaced: bool = True
    ) -> Figures:
        """Spaced changes fall at every point of a tool's timers. Others follow each arrival."""
        times = []
        for _ in range(3 if cluster.is_slow else self.sizes.saves):
            change = prepare()
            if spaced:
                time.sleep(cluster.chance.uniform(0.3, 1.3))
            times.append(1000 * cluster.deliver(change))
        p95 = quantiles(times, n=20, method="inclusive")[-1]
        return {"p50 (ms)": median(times), "p95 (ms)": p95}
