"""Gathers how a run ended, from files, the store and the local API alone."""

import os
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bench import usage
from tests.soak.ledger import MARKER, lines_in
from tests.support.nodes import read, tree
from vault.store.failures import StoreError
from vault.store.git import Store


@dataclass
class Conflict:
    path: str
    kind: str
    versions: dict[tuple[str, str], bytes]  # by commit and path

    @property
    def lines(self):
        return {line for data in self.versions.values() for line in lines_in(data)}


@dataclass
class Rest:
    """What a node did while nobody wrote."""

    seconds: float = 1
    commits: int = 0
    files_touched: int = 0
    cpu_share: float = 0
    packets: int = 0  # with data, unlike TCP's keep-alive probes


@dataclass
class Ending:
    files: dict[str, bytes] = field(default_factory=dict)
    tree: str = ""
    conflicts: list[Conflict] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    rest: Rest = field(default_factory=Rest)
    lines_in_git: set[bytes] = field(default_factory=set)
    markers_in_git: set[bytes] = field(default_factory=set)
    markers_in_home: set[bytes] = field(default_factory=set)
    damage: str = ""

    @property
    def lines(self):
        return {line for data in self.files.values() for line in lines_in(data)}


def watch_rest(nodes, seconds):
    commits = [node.status()["vault"]["commits"] for node in nodes]
    stamps = [_stamps(node.vault) for node in nodes]
    before = [_used(node) for node in nodes]
    time.sleep(seconds)
    after = [_used(node) for node in nodes]
    return {
        node.name: Rest(
            seconds,
            node.status()["vault"]["commits"] - commits[number],
            len(dict(_stamps(node.vault) ^ stamps[number])),
            (after[number][0] - before[number][0]) / seconds,
            after[number][1] - before[number][1],
        )
        for number, node in enumerate(nodes)
    }


def ask(node, rest):
    """While the node runs."""
    conflicts = [
        Conflict(
            listed["path"],
            listed["kind"],
            {(v["commit"], v["path"]): b"" for v in listed["versions"] if not v["deleted"]},
        )
        for listed in node.call("conflicts", texts=False)["conflicts"]
    ]
    held = [hold["path"] for hold in node.call("held")["held"]]
    return Ending(tree(node.vault), node.status()["vault"]["tree"], conflicts, held, rest)


def search_home(home, ending):
    """Once the node has stopped. A marker counts in any object of any store, reachable or not."""
    for store in home.rglob("store.git"):
        objects = _git(store, "cat-file", "--batch-all-objects", "--batch").stdout
        ending.markers_in_git.update(MARKER.findall(objects))
        listing = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--all")
        reachable = _git(store, *listing).stdout
        ending.lines_in_git.update(
            lines_in(_git(store, "cat-file", "--batch", given=reachable).stdout)
        )
    for path in home.rglob("*"):
        ending.markers_in_home.update(MARKER.findall(read(path) or b""))
    if (checked := _git(home / "store.git", "fsck", "--strict", check=False)).returncode:
        ending.damage = (checked.stderr + checked.stdout).decode()[:500]


def read_versions(home, conflicts):
    store = Store(home / "store.git")
    for conflict in conflicts:
        for commit, path in conflict.versions:
            blob = _git(store.path, "rev-parse", f"{commit}:{path}", check=False).stdout.decode()
            conflict.versions[commit, path] = b""
            with suppress(StoreError):  # a deletion
                conflict.versions[commit, path] = b"".join(store.stream(blob.strip()))


def _git(store, *words, check=True, given=b""):
    command = ["git", f"--git-dir={store}", *words]
    return subprocess.run(command, input=given, capture_output=True, check=check)


def _used(node):
    return usage.cpu_seconds(node.process.pid), usage.sent(node.process.pid)["data packets"]


def _stamps(vault):
    return {(path, os.stat(Path(vault, path)).st_ctime_ns) for path in tree(vault)}
