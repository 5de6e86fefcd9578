"""Some nodes of one tool, each in a network namespace. The first one does the saving."""

import os
import random
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import ExitStack, closing
from pathlib import Path

from bench import usage
from bench.changes import Change
from bench.notes import NOTE_FOLDERS, Files, write_files
from bench.watcher import Arrivals
from tests.support.network import Lan
from tests.support.nodes import NodeProcess, start_mesh

_CALM_SECONDS, _CALM_SHARE = 1.2, 0.04


class Cluster(ABC):
    is_slow = False  # a save takes seconds, by choice

    def __init__(self, stack: ExitStack, size: int) -> None:
        self.stack = stack
        self.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        self.lan = stack.enter_context(Lan())
        self.hosts = [self.lan.host() for _ in range(size)]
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

    def tell(self, paths: Collection[str]) -> None:  # noqa: B027
        """Say what changed, to a tool that does not watch."""

    def finish(self) -> None:  # noqa: B027
        """Wait until such a tool can be told again."""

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
        arrived = self.arrivals.wait(files, patience)
        self.finish()
        return arrived - began

    def deliver(self, change: Change) -> float:
        """Seconds from the start of making a change until every peer shows all of it."""
        began = time.perf_counter()
        change.make(self.folders[0])
        self.tell(change.result)
        arrived = self.arrivals.wait(change.result)
        self.finish()
        for path, data in change.result.items():
            if data is None:
                del self.notes[path]
            else:
                self.notes[path] = data
        return arrived - began

    def any_note(self) -> str:
        return self.chance.choice([path for path in self.notes if path.startswith(NOTE_FOLDERS)])

    def edits(self, count: int, skipping: int = 0) -> Files:
        """New versions of some notes, each with a line more. The first few may be skipped."""
        self._edits += 1
        notes = [path for path in self.notes if path.startswith(NOTE_FOLDERS)]
        paths = self.chance.sample(notes[skipping:], count)
        edited = {path: self.notes[path] + b"Edit %d.\n" % self._edits for path in paths}
        self.notes |= edited
        return edited

    def log_ends(self) -> str:
        logs = sorted(self.scratch.glob("*.out"))
        return "".join(f"{log.stem}: ...{log.read_text()[-1500:]}" for log in logs)

    def cpu_seconds(self) -> float:
        return sum(map(usage.cpu_seconds, self.pids))

    def calm(self, tries: int = 12) -> bool:
        """Wait until background work has ended. False if it does not end."""
        for _ in range(tries):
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


class Rival(Cluster):
    """Another tool, with one process for each node."""

    def __init__(self, stack: ExitStack, size: int) -> None:
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        super().__init__(stack, size)

    def stop(self, number: int) -> None:
        if process := self._processes.pop(number, None):
            process.terminate()
            process.wait(60)

    @property
    def pids(self) -> list[int]:
        return [process.pid for process in self._processes.values()]

    def _launch(self, number: int, *command: str) -> None:
        with (self.scratch / f"n{number}.out").open("a") as log:
            self._processes[number] = subprocess.Popen(
                [*self.hosts[number].prefix, *command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={"HOME": str(self.folders[number].parent), "PATH": os.environ["PATH"]},
            )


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
