"""Times every command that reports, as a whole process, against two running nodes."""

import math
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median

from bench.cluster import Loremesh
from bench.notes import make_notes, write_files
from bench.trial import Figures, Trial
from tests.support.nodes import LOREMESH, all_connected

_ROUNDS = 5
_COMMANDS = [
    *("--version", "--help", "status", "check", "check PEER", "check --all", "verify REPORT"),
    *("reports", "explain", "doctor", "dashboard --json", "invite", "sync", "conflicts", "held"),
    *("log", "log NOTE", "show NOTE", "show NOTE --at 0s", "search Note", "context", "recap"),
    *("task list", "tool", "tool mesh_status", "audit", "backups", "maintain --force"),
    *("init --dry-run", "connect claude-code --dry-run", "completion bash"),
]


def commands(trial: Trial) -> Figures:
    """Commands, as whole processes"""
    figures: Figures = {}
    for size, count in (("small", 20), ("large", trial.sizes.notes)):
        cluster, _ = trial.new(make_notes(count))
        assert isinstance(cluster, Loremesh)
        make_conflicts(cluster, max(count // 100, 1))
        # On a thread inside the namespace, so that entering it is not timed.
        times = cluster.hosts[0].inside(partial(_time_all, cluster))
        figures |= {f"{label}, {size} vault (ms)": took for label, took in times.items()}
    return figures


def make_conflicts(cluster: Loremesh, count: int) -> None:
    cluster.stop_all()
    paths = list(cluster.notes)[:count]
    for number, folder in enumerate(cluster.folders):
        title = b"# From %d:" % number
        write_files(folder, {path: cluster.notes[path].replace(b"#", title) for path in paths})
    cluster.start_all()
    all_connected(*(node.ready() for node in cluster.nodes))
    cluster.nodes[0].sync()
    cluster.calm()


def _time_all(cluster: Loremesh) -> Figures:
    node, peer = cluster.nodes
    values = {"PEER": peer.name, "NOTE": next(iter(cluster.notes))}
    values["REPORT"] = str(cluster.scratch / "report.json")
    node.run("check", peer.name, "--output", values["REPORT"])
    work: dict[str, Callable[[], object]] = {}
    for line in _COMMANDS:
        words = [values.get(word, word) for word in line.split()]
        work[line] = partial(_run, cluster, LOREMESH, "--home", str(node.home.path), *words)
    work["bin/auto-checkpoint"] = partial(_run, cluster, f"{node.workspace}/bin/auto-checkpoint")
    work["peer check over the open link"] = partial(node.call, "check", member=peer.name)
    times = {}
    for label, run in work.items():
        try:
            times[label] = _median_ms(run)
        except RuntimeError as error:
            print(error, file=sys.stderr)
            times[label] = math.nan
    return times


def _run(cluster: Loremesh, *command: str) -> None:
    """The agents' settings that `connect` looks at are in the scratch folder."""
    environment = {"HOME": str(cluster.scratch), "PATH": os.environ["PATH"]}
    done = subprocess.run(command, input=b"", capture_output=True, env=environment)
    if done.returncode > 2 or b"Traceback" in done.stderr:
        raise RuntimeError(f"{' '.join(command)}: {done.stderr.decode()}")


def _median_ms(work: Callable[[], object]) -> float:
    times = []
    for _ in range(_ROUNDS):
        began = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - began))
    return median(times)
