"""Times the commands that change a vault or a mesh, as whole processes."""

import subprocess
import time
from statistics import median

from bench.changes import written
from bench.cluster import Loremesh
from bench.commands import make_conflicts
from bench.notes import make_notes, write_files
from bench.trial import ROUNDS, Figures, Trial
from tests.support.nodes import LOREMESH, NodeProcess


def changing(trial: Trial) -> Figures:
    """Commands that change things, as whole processes"""
    figures: Figures = {}
    for size, count in (("small", 20), ("large", trial.sizes.notes)):
        cluster, _ = trial.new(make_notes(count))
        assert isinstance(cluster, Loremesh)
        make_conflicts(cluster, ROUNDS)
        rounds = [_round(cluster, number) for number in range(ROUNDS)]
        for label in rounds[0]:
            figures[f"{label}, {size} vault (ms)"] = median(times[label] for times in rounds)
    return figures


def _round(cluster: Loremesh, number: int) -> Figures:
    node, peer = cluster.nodes
    times = {"resolve": _timed(node, "resolve", list(cluster.notes)[number], "--keep", peer.name)}
    for label, words, count in (
        ("restore NOTE", "restore {note} --at {before}", 1),
        ("restore, a tenth of the notes", "restore --at {before}", len(cluster.notes) // 10),
        ("undo", "undo {last}", 1),
    ):
        before, edits = _last_commit(node), cluster.edits(count, skipping=ROUNDS)
        cluster.deliver(written(edits))
        line = words.format(note=min(edits), before=before, last=_last_commit(node))
        times[label] = _timed(node, *line.split())
        node.sync()
        cluster.notes |= {path: (node.vault / path).read_bytes() for path in edits}
    return times | _erase(cluster, number) | _prune(cluster) | _join(cluster, f"new{number}")


def _erase(cluster: Loremesh, number: int) -> Figures:
    """One past version holds the text, and every version is searched for it."""
    node, path, text = cluster.nodes[0], f"slip-{number}.md", f"the door code is {number:08}"
    for data in (f"{text}\n".encode(), b"The door code is kept somewhere safer.\n"):
        cluster.deliver(written({path: data}))
    node.sync()
    began = time.perf_counter()
    command = node.command("erase", "--text", "--yes")
    subprocess.run(command, input=text.encode(), capture_output=True, check=True)
    return {"erase": 1000 * (time.perf_counter() - began)}


def _prune(cluster: Loremesh) -> Figures:
    for _ in range(2):
        cluster.deliver(written({"photo.jpg": cluster.chance.randbytes(10**7)}))
    cluster.nodes[0].sync()
    return {"prune, 10 MB": _timed(cluster.nodes[0], "prune", "--older-than", "0s", "--yes")}


def _join(cluster: Loremesh, name: str) -> Figures:
    inviter = cluster.nodes[0]
    with NodeProcess(cluster.scratch, name, host=cluster.lan.host()) as joiner:
        took = _timed(joiner, "join", inviter.call("invite")["code"], "--at", inviter.address)
        times = {"join": took, "join, then sync": took + _timed(joiner, "sync")}
    inviter.run("remove", name)
    return times


def _last_commit(node: NodeProcess) -> str:
    node.sync()
    return str(node.call("log", limit=1)["commits"][0]["commit"])


def _timed(node: NodeProcess, *words: str) -> float:
    began = time.perf_counter()
    node.run(*words)
    return 1000 * (time.perf_counter() - began)


def upgrade(trial: Trial) -> Figures:
    """The first start on a home of an earlier release, and the next, until `sync` returns"""
    rounds = [_upgrade_once(trial) for _ in range(ROUNDS)]
    return {label: median(times[label] for times in rounds) for label in rounds[0]}


def _upgrade_once(trial: Trial) -> Figures:
    cluster = trial.stopped({})
    node = NodeProcess(cluster.scratch, "old", host=cluster.lan.host())
    node.program = str(trial.sizes.earlier_release)
    with node:
        write_files(node.vault, make_notes(trial.sizes.notes))
        node.run("sync")
    node.program, times = LOREMESH, {}
    for label in ("upgrade (s)", "the next start (s)"):
        began = time.perf_counter()
        with node:
            node.sync()
            times[label] = time.perf_counter() - began
    return times
