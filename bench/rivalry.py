"""The work that every tool is given."""

import random
import time
from contextlib import closing
from statistics import median

from bench import usage
from bench.changes import Change, deleted, patched, renamed, written
from bench.cluster import Cluster
from bench.notes import make_attachments, make_log, make_notes, write_files
from bench.trial import ROUNDS, Figures, Trial
from bench.watcher import Reads


def first_sync(trial: Trial) -> Figures:
    """First sync, from process start"""
    rounds = [trial.new_pair() for _ in range(ROUNDS)]
    return {label: median(figures[label] for figures in rounds) for label in rounds[0]}


def save(trial: Trial) -> Figures:
    """Save to peer, written in place"""
    return trial.saves(trial.steady_pair())


def rewrite(trial: Trial) -> Figures:
    """Save to peer, truncating the file first as `open(path, "w")` does"""
    return trial.saves(trial.steady_pair(), truncate=True)


def back_to_back(trial: Trial) -> Figures:
    """Saves back to back"""
    return trial.saves(trial.steady_pair(), spaced=False)


def idle(trial: Trial) -> Figures:
    """Idle, per node with its children"""
    pair = trial.steady_pair()
    time.sleep(3)  # the last saves are read once more, two seconds later
    before = pair.cpu_seconds()
    time.sleep(trial.sizes.idle_seconds)
    share = (pair.cpu_seconds() - before) / trial.sizes.idle_seconds / 2
    memory = sum(map(usage.memory_mib, pair.pids)) / 2
    return {"memory (MiB)": memory, "CPU (% of a core)": 100 * share}


def restart(trial: Trial) -> Figures:
    """Restart, until the one note saved meanwhile is at the peer"""
    pair = trial.steady_pair()
    time.sleep(3)  # a note that was only just saved is rightly read again
    pair.stop(0)
    write_files(pair.folders[0], edit := pair.edits(1))
    with closing(Reads(pair.folders[0])) as reads:
        began = time.perf_counter()
        pair.start(0)
        took = pair.arrivals.wait(edit) - began
        pair.calm()
        return {"time (s)": took, "unchanged notes opened (files)": len(reads.opened() - set(edit))}


def rename(trial: Trial) -> Figures:
    """A note renamed"""
    pair = trial.steady_pair()

    def prepare() -> Change:
        path = pair.any_note()
        return renamed(pair.notes, path, path.replace(".md", " again.md"))

    return trial.delays(pair, prepare)


def delete(trial: Trial) -> Figures:
    """A note deleted"""
    pair = trial.steady_pair()
    return trial.delays(pair, lambda: deleted(pair.any_note()))


def append(trial: Trial) -> Figures:
    """A line appended to a log"""
    path = "logs/agent.md"
    pair = trial.pair_with({path: make_log(trial.sizes.scaled(3_000_000))})

    def prepare() -> Change:
        end = len(pair.notes[path])
        return patched(pair.notes, path, end, b"- One more line, at byte %d.\n" % end)

    return trial.delays(pair, prepare)


def bulk(trial: Trial) -> Figures:
    """A tenth of the notes changed at once"""
    return trial.heavy(lambda pair, _: written(pair.edits(trial.sizes.scaled(1000))))


def folder_rename(trial: Trial) -> Figures:
    """A folder renamed, with a tenth as many notes as the vault"""
    notes = make_notes(trial.sizes.scaled(1000))
    trial.pair_with({f"projects/0/{path}": b"# Project\n" + notes[path] for path in notes})
    return trial.heavy(lambda pair, n: renamed(pair.notes, f"projects/{n}", f"projects/{n + 1}"))


def large_file(trial: Trial) -> Figures:
    """50 bytes changed in a large file"""
    path, size = "video/talk.mp4", trial.sizes.scaled(100) * 10**6
    trial.pair_with({path: random.Random(ROUNDS).randbytes(size)})

    def prepare(pair: Cluster, number: int) -> Change:
        return patched(pair.notes, path, size * (number + 1) // (ROUNDS + 1), bytes(50))

    return trial.heavy(prepare)


def attachments(trial: Trial) -> Figures:
    """Attachments"""
    return trial.heavy(lambda _, seed: written(make_attachments(trial.sizes.scaled(200), seed)))


def five_nodes(trial: Trial) -> Figures:
    """Save to all of 5 nodes"""
    cluster, _ = trial.new(make_notes(trial.sizes.scaled(1000)), 5)
    cluster.restart()
    return trial.saves(cluster)
