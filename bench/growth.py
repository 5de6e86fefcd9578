"""How Loremesh's costs grow with the vault, its history and the mesh."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median

from bench import usage
from bench.cluster import Cluster, Loremesh
from bench.notes import Files, make_notes
from bench.trial import Figures, Trial
from node.config import load_config
from node.home import Home
from node.mesh.trust.tls import load_identity
from node.setup import places_of
from protocol.commits import object_id
from tests.support.nodes import all_connected
from vault.vault import Vault

_COMMITS_AT_ONCE = 1000


def small(trial: Trial) -> Figures:
    """A tenth of the notes"""
    return _sync_and_save(trial, make_notes(trial.sizes.scaled(1000)))


def large(trial: Trial) -> Figures:
    """Ten times the notes"""
    return _sync_and_save(trial, make_notes(trial.sizes.scaled(100_000)))


def flat(trial: Trial) -> Figures:
    """All notes in one folder"""
    return _sync_and_save(trial, make_notes(trial.sizes.notes, flat=True))


def _sync_and_save(trial: Trial, notes: Files) -> Figures:
    cluster, first_sync = trial.new(notes)
    cluster.restart()
    return {f"first sync, {k}": v for k, v in first_sync.items()} | _save(trial, cluster)


def _save(trial: Trial, cluster: Cluster) -> Figures:
    figures = {f"save, {label}": value for label, value in trial.saves(cluster).items()}
    return figures | {"memory after saves (MiB)": max(map(usage.memory_mib, cluster.pids))}


def history(trial: Trial) -> Figures:
    """Five commits of history for each note"""
    cluster, _ = trial.new(make_notes(trial.sizes.notes))
    assert isinstance(cluster, Loremesh)
    cluster.stop_all()
    edited = _add_history(cluster, cluster.nodes[0].home, trial.sizes.scaled(50_000))
    catching_up = cluster.start_and_wait(edited, patience=600)
    cluster.nodes[0].call("sync")
    cluster.calm()
    cluster.restart()
    return {"a peer catches up (s)": catching_up} | _save(trial, cluster)


def _add_history(cluster: Cluster, home: Home, commits: int) -> Files:
    """One signed commit for each edit, with no disk flush or file in between."""
    config, paths, edited = load_config(home), list(cluster.notes), {}
    with closing(Vault(places_of(home, config), load_identity(home), config.name)) as vault:
        vault.open()
        parts = vault._parts
        for first in range(0, commits, _COMMITS_AT_ONCE):
            with parts.index.transaction():
                for number in range(first, min(first + _COMMITS_AT_ONCE, commits)):
                    path = cluster.chance.choice(paths)
                    data = cluster.notes[path] + b"Commit %d.\n" % number
                    cluster.notes[path] = edited[path] = data
                    blob, note = object_id("blob", data), parts.history.notes.get(path)
                    change = parts.author.change(note, blob, len(data))
                    parts.author.commit([[change]], {blob: data})
            vault.announce(lambda commits: None)
            vault.export_now()
    return edited


def busy(trial: Trial) -> Figures:
    """The local API of both nodes during a first sync"""
    cluster = trial.stopped(make_notes(trial.sizes.notes))
    assert isinstance(cluster, Loremesh)
    cluster.start_all()
    times: dict[str, list[float]] = {"status": [], "peer check": []}
    with ThreadPoolExecutor(1) as thread:
        syncing = thread.submit(cluster.arrivals.wait, cluster.notes)
        all_connected(*(node.ready() for node in cluster.nodes))
        while not syncing.done():
            for node, peer in (cluster.nodes, cluster.nodes[::-1]):
                began = time.perf_counter()
                node.status()
                between = time.perf_counter()
                node.call("check", member=peer.name)
                times["status"].append(1000 * (between - began))
                times["peer check"].append(1000 * (time.perf_counter() - between))
            time.sleep(0.05)
        syncing.result()
    if not times["status"]:
        raise RuntimeError("The first sync ended before anything could be asked. Raise --notes.")
    return {
        f"{name}, {which} (ms)": pick(values)
        for name, values in times.items()
        for which, pick in (("p50", median), ("worst", max))
    }


def mesh(trial: Trial) -> Figures:
    """What a save costs the whole mesh, less what the mesh uses when idle"""
    figures = {}
    for size in trial.sizes.nodes:
        cluster, _ = trial.new(make_notes(20), size)
        assert isinstance(cluster, Loremesh)
        all_connected(*cluster.nodes)
        cluster.calm()
        start = _counters(cluster)
        time.sleep(trial.sizes.idle_seconds)
        rested = _counters(cluster)
        figures[f"{size} nodes, save to all, p50 (ms)"] = trial.saves(cluster)["p50 (ms)"]
        cluster.calm()
        end = _counters(cluster)
        for name, unit in (("CPU", "ms"), ("traffic", "data packets"), ("volume", "KB")):
            rate = (rested[name] - start[name]) / (rested["time"] - start["time"])
            used = end[name] - rested[name] - rate * (end["time"] - rested["time"])
            figures[f"{size} nodes, {name} per save ({unit})"] = used / trial.sizes.saves
            figures[f"{size} nodes, idle {name} per second ({unit})"] = rate
        packets = (rested["packets"] - start["packets"]) / (rested["time"] - start["time"])
        figures[f"{size} nodes, idle traffic per second (all packets)"] = packets
    return figures


def _counters(cluster: Cluster) -> Figures:
    sent = sum((Counter(usage.sent(pid)) for pid in cluster.pids), Counter[str]())
    return {
        "time": time.perf_counter(),
        "CPU": 1000 * cluster.cpu_seconds(),
        "traffic": sent["data packets"],
        "packets": sent["packets"],
        "volume": sent["bytes"] / 1000,
    }
