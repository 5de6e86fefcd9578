"""Some nodes of one tool, each in a network namespace. The first one does the saving."""

import os
import random
import tempfile
import time
from abc import ABC, abstractmethod
from contextlib import ExitStack, closing
from pathlib import Path

from bench import usage
from bench.notes import Files, write_files
from bench.watcher import Arrivals
from tests.support.network import Lan
from tests.support.nodes import NodeProcess, start_mesh

_CALM_SECONDS, _CALM_SHARE, _CALM_TRIES = 1.2, 0.04, 12


class Cluster(ABC):
    is_slow = False  # a save takes seconds, by choice

    def __init__(self, stack: ExitStack, size: int) -> None:
        self.stack = stack
        self.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        lan = stack.enter_context(Lan())
        self.hosts = [lan.host() for _ in range(size)]
        self.folders = [self.scratch / f"n{number}/vault" for number in range(size)]
        self.notes: Files = {}
        self.chance = random.Random(1)
        self._edits = 0
        stack.callback(self.stop_all)
        self.pair()
        self.arrivals = stack.enter_context(closing(Arrivals(self.folders[1:])))

    @abstractmethod
    def pair(self) -> None:
        """Leave the nodes stopped, with empty folders, each knowing the others."""

    @abstractmethod
    def start(self, number: int) -> None: ...

    @abstractmethod
    def stop(self, number: int) -> None: ...

    @property
    @abstractmethod
    def pids(self) -> list[int]: ...

    def start_all(self) -> None:
        for number in range(len(self.hosts)):
            self.start(number)

    def stop_all(self) -> None:
        with ExitStack() as stops:
            for number in range(len(self.hosts)):
                stops.callback(self.stop, number)

    def fill(self, notes: Files) -> None:
        self.notes = notes
        write_files(self.folders[0], notes)
        os.sync()

    def start_and_wait(self, files: Files, patience: float = 90) -> float:
        """Seconds from the start of the processes until every peer has the files."""
        began = time.perf_counter()
        self.start_all()
        return self.arrivals.wait(files, patience) - began

    def deliver(self, files: Files, *, truncate: bool = False) -> float:
        """Seconds from the start of saving until every peer has the files."""
        began = time.perf_counter()
        write_files(self.folders[0], files, truncate=truncate)
        return self.arrivals.wait(files) - began

    def edits(self, count: int) -> Files:
        """New versions of some notes, each with a line more."""
        self._edits += 1
        paths = self.chance.sample(list(self.notes), count)
        edited = {path: self.notes[path] + b"Edit %d.\n" % self._edits for path in paths}
        self.notes |= edited
        return edited

    def log_ends(self) -> str:
        logs = sorted(self.scratch.glob("*.out"))
        return "".join(f"{log.stem}: ...{log.read_text()[-1500:]}" for log in logs)

    def cpu_seconds(self) -> float:
        return sum(map(usage.cpu_seconds, self.pids))

    def calm(self) -> bool:
        """Wait until background work has ended. False if it does not end."""
        for _ in range(_CALM_TRIES):
            before = self.cpu_seconds()
            time.sleep(_CALM_SECONDS)
            if self.cpu_seconds() - before < _CALM_SHARE * _CALM_SECONDS * len(self.pids):
                return True
        return False

    def restart(self) -> None:
        self.stop_all()
        write_files(self.folders[0], edit := self.edits(1))
        self.start_and_wait(edit)
        self.calm()


class Loremesh(Cluster):
    nodes: tuple[NodeProcess, ...] = ()

    def pair(self) -> None:
        self.nodes = tuple(
            NodeProcess(self.scratch, f"n{number}", host=host)
            for number, host in enumerate(self.hosts)
        )
        with ExitStack() as running:
            start_mesh(running, self.nodes)
            self.nodes[0].sync()

    def start(self, number: int) -> None:
        self.nodes[number].launch()

    def stop(self, number: int) -> None:
        if self.nodes:
            self.nodes[number].stop()

    @property
    def pids(self) -> list[int]:
        return [node.process.pid for node in self.nodes if node.process]
