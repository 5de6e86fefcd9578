"""The work that every tool is given."""

import time
from contextlib import closing

from bench import usage
from bench.notes import make_attachments, make_notes, write_files
from bench.trial import Figures, Trial
from bench.watcher import Reads


def first_sync(trial: Trial) -> Figures:
    """First sync, from process start"""
    trial.pair()
    return trial.first_sync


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


def bulk(trial: Trial) -> Figures:
    """A tenth of the notes changed at once"""
    pair = trial.steady_pair()
    return {"time (s)": pair.deliver(pair.edits(trial.sizes.scaled(1000)))}


def attachments(trial: Trial) -> Figures:
    """Attachments"""
    files = make_attachments(trial.sizes.scaled(200))
    return {"time (s)": trial.steady_pair().deliver(files)}


def five_nodes(trial: Trial) -> Figures:
    """Save to all of 5 nodes"""
    cluster, _ = trial.new(make_notes(trial.sizes.scaled(1000)), 5)
    cluster.restart()
    return trial.saves(cluster)
