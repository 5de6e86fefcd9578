"""What the figures should be. In each of them, less is better."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from bench.results import OURS, Results
from bench.trial import Sizes

_LINEAR_SLACK = 1.2  # for noise, in "grows no faster than"


class Target(NamedTuple):
    work: str
    label: str
    ours: float
    wish: str
    most: float
    other: float | None = None  # what it is compared with
    other_name: str = ""


def against_peers(results: Results) -> Iterator[Target]:
    scaled = Sizes(results.notes).scaled
    tenth, log = f"{scaled(1000):,} notes", f"{scaled(3_000_000) / 10**6:g} MB log"
    for work, scenario, label, speed in (
        ("Save to peer, p50", "save", "p50 (ms)", 2),
        ("Save to peer, p95", "save", "p95 (ms)", 2),
        ("Save that truncates first", "rewrite", "p50 (ms)", 2),
        ("Saves back to back", "back-to-back", "p50 (ms)", 1),
        ("Save to all of 5 nodes", "five-nodes", "p50 (ms)", 1),
        ("Rename", "rename", "p50 (ms)", 2),
        ("Deletion", "delete", "p50 (ms)", 1),
        (f"A line appended to a {log}", "append", "p50 (ms)", 1),
        (f"First sync of {results.notes:,} notes", "first-sync", "time (s)", 1.5),
        (f"{tenth} changed at once", "bulk", "time (s)", 3),
        (f"A folder of {tenth} renamed", "folder-rename", "time (s)", 1),
        (f"50 bytes changed in {scaled(100)} MB", "large-file", "time (s)", 1),
        (f"{scaled(200)} MB of attachments", "attachments", "time (s)", 1),
        ("Restart, until a save arrives", "restart", "time (s)", 1),
        ("Idle memory per node", "idle", "memory (MiB)", 0.75),
    ):
        ours, (theirs, tool) = results.ours(scenario, label), results.rival(scenario, label)
        yield Target(work, label, ours, f"{speed}x", theirs / speed, theirs, tool)


def against_itself(results: Results) -> Iterator[Target]:
    ours, scaled = results.ours, Sizes(results.notes).scaled
    single, usual = ours("save", "p50 (ms)"), f"{results.notes:,} notes"
    for work, scenario, label in (
        ("Saves back to back", "back-to-back", "p50 (ms)"),
        (f"Save with {scaled(100_000):,} notes", "large", "save, p50 (ms)"),
        (f"Save with {scaled(50_000):,} commits", "history", "save, p50 (ms)"),
        (f"Save in one folder of {usual}", "flat", "save, p50 (ms)"),
    ):
        figure = ours(scenario, label)
        yield Target(work, label, figure, "within 1.5x", 1.5 * single, single, "a single save")
    for name, label in (("First sync", "time (s)"), ("Peak memory", "peak memory (MiB)")):
        steps = [
            (scaled(1000), ours("small", f"first sync, {label}")),
            (results.notes, ours("first-sync", label)),
            (scaled(100_000), ours("large", f"first sync, {label}")),
        ]
        for (few, less), (many, more) in pairwise(steps):
            work = f"{name} with {many:,} notes"
            yield _linear(work, label, more, many / few, less, f"{few:,} notes")
    measured = " ".join(results.figures.get("mesh", {}).get(OURS, {}))
    sizes = sorted(set(map(int, re.findall(r"(\d+) nodes", measured))))
    for label in ("CPU per save (ms)", "traffic per save (data packets)"):
        for few, many in pairwise(sizes):
            less, more = (ours("mesh", f"{size} nodes, {label}") for size in (few, many))
            work = f"{many} nodes, {label.partition(' (')[0]}"
            yield _linear(work, label, more, (many - 1) / (few - 1), less, f"{few} nodes")


def _linear(work: str, label: str, more: float, growth: float, less: float, name: str) -> Target:
    factor = growth * _LINEAR_SLACK
    return Target(work, label, more, f"linear: within {factor:.3g}x", less * factor, less, name)


def absolute(results: Results) -> Iterator[Target]:
    rows: list[tuple[str, str, str, float]] = [
        ("Idle CPU per node", "idle", "CPU (% of a core)", 0.1),
        ("Restart", "restart", "time (s)", 2),
        ("Unchanged notes read in a restart", "restart", "unchanged notes opened (files)", 0),
        ("Slowest status during a first sync", "busy", "status, worst (ms)", 200),
        ("Slowest peer check during a first sync", "busy", "peer check, worst (ms)", 300),
    ]
    for command, limit in (
        *(("status", 200), ("check", 300), ("check PEER", 300)),
        *(("bin/auto-checkpoint", 60), ("peer check over the open link", 25)),
    ):
        for work in (f"{command}, small vault", f"{command}, large vault"):
            rows.append((work, "commands", f"{work} (ms)", limit))
    for work, scenario, label, most in rows:
        yield Target(work, label, results.ours(scenario, label), f"at most {most}", most)
