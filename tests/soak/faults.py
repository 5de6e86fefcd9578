"""Each kind of fault strikes again and again from a thread of its own, so that kinds overlap."""

import errno
import random
import signal
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager

from tests.soak import links, outcome
from tests.soak.ledger import lines_in
from tests.support.network import Lan
from tests.support.nodes import tree

KINDS = ("partition", "loss", "delay", "kill", "full-disk", "restore", "address")
_NEEDS = {
    "partition": ["nft"],
    "loss": ["nft"],
    "delay": ["vde_switch", "wirefilter", "tap devices"],
}
_ROUND_SECONDS = {"kill": 10, "restore": 60}
_USUAL_ROUND_SECONDS = 30


def needs_of(kinds):
    """The programs and privileges that a soak with these faults needs."""
    return [*Lan.NEEDS, "mount", "mounts", *(n for kind in kinds for n in _NEEDS.get(kind, []))]


@contextmanager
def small_disk(folder, megabytes):
    """What it held is left in `folder` afterwards."""
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "soak", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["cp", "-a", folder, copy := folder.with_suffix(".copy")])
        subprocess.run(["umount", "--lazy", folder], check=True)
        copy.rename(folder)


class Faults:
    """The last node is the one on the small disk."""

    def __init__(self, writers, ledger, scratch, say):
        self.writers, self.ledger, self.scratch, self.say = writers, ledger, scratch, say
        self.nodes = [writer.node for writer in writers]
        self.struck = []
        self._down = {node: threading.Lock() for node in self.nodes}

    def run(self, kind, seed, seconds, stop):
        """Once in every round, starting in its first third and lasting up to half of it."""
        chance, began = random.Random(f"{seed} {kind}"), time.monotonic()
        rounds = max(round(seconds / _ROUND_SECONDS.get(kind, _USUAL_ROUND_SECONDS)), 1)
        for number in range(rounds):
            start = (number + chance.uniform(0.05, 0.35)) * seconds / rounds
            length = chance.uniform(0.2, 0.5) * seconds / rounds
            if stop.wait(began + start - time.monotonic()):
                return
            with getattr(self, f"_{kind.replace('-', '_')}")(chance) as what:
                self.say(f"{kind}: {what}")
                self.struck.append(kind)
                stop.wait(length)
            self.say(f"{kind} is over: {what}")

    @contextmanager
    def _partition(self, chance):
        side = chance.sample(self.nodes, chance.randint(1, len(self.nodes) // 2))
        rest = [node.host for node in self.nodes if node not in side]
        with links.partition([node.host for node in side], rest):
            yield f"{_names(side)} apart from the rest"

    @contextmanager
    def _loss(self, chance):
        percent = chance.randint(5, 25)
        with self._some(chance, lambda host: links.loss(host, percent)) as names:
            yield f"{percent}% at {names}"

    @contextmanager
    def _delay(self, chance):
        delay = chance.randint(20, 150)
        with self._some(chance, lambda host: links.delay(host, delay, self.scratch)) as names:
            yield f"{delay} ms each way at {names}"

    @contextmanager
    def _some(self, chance, fault):
        chosen = chance.sample(self.nodes, max(len(self.nodes) // 3, 1))
        with ExitStack() as stack:
            for node in chosen:
                stack.enter_context(fault(node.host))
            yield _names(chosen)

    @contextmanager
    def _kill(self, chance):
        """Its writer carries on meanwhile."""
        node = chance.choice(self.nodes)
        with self._stopped(node, signal.SIGKILL):
            yield node.name

    @contextmanager
    def _full_disk(self, chance):
        node = self.nodes[-1]
        filler = node.home.path.parent / "filler"
        with self._down[node], filler.open("wb", buffering=0) as file:
            try:
                while file.write(bytes(2**20)):
                    pass
            except OSError as error:
                assert error.errno == errno.ENOSPC
            yield node.name
            filler.unlink()

    @contextmanager
    def _restore(self, chance):
        writer = chance.choice(self.writers[:-1])
        node, backup = writer.node, self.scratch / "backup"
        with self._down[node]:
            node.stop()
            time.sleep(1)  # so that the backup holds saves that are in no commit yet
            with writer.pause:
                subprocess.run(["cp", "-a", node.home.path, backup], check=True)
                in_backup = set(self.ledger.saved)
            node.start()
        notes = b"\n".join(tree(backup / node.vault.name).values())
        outcome.search_home(backup, stored := outcome.Ending())
        self.ledger.backups[node.name] = self.ledger.backups.get(node.name, b"") + notes
        self.ledger.committed_twice |= set(lines_in(notes)) - stored.lines_in_git
        yield f"{node.name} is backed up, and is put back at the end"
        with self._stopped(node, signal.SIGKILL), writer.pause:
            node.home.path.rename(self.scratch / f"{node.name}-lost-disk-{len(self.struck)}")
            backup.rename(node.home.path)
            own = {
                line for line, save in self.ledger.saved.copy().items() if save.node == node.name
            }
            self.ledger.on_lost_disk |= own - in_backup

    @contextmanager
    def _address(self, chance):
        node = chance.choice(self.nodes)
        taken = {int(other.host.address.rpartition(".")[2]) for other in self.nodes}
        node.host.move_to(chance.choice(sorted(set(range(1, 255)) - taken)))
        yield f"{node.name} moves to {node.host.address}"

    @contextmanager
    def _stopped(self, node, how):
        with self._down[node]:
            node.stop(how)
            yield
            node.start()


def _names(nodes):
    return ", ".join(node.name for node in nodes)
