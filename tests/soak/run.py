"""One soak: start a mesh, write through faults, let it settle, and hand it to the checker."""

import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tests.soak import checker, outcome
from tests.soak.checker import Problem
from tests.soak.faults import KINDS, Faults, small_disk
from tests.soak.forgetting import Forgetting
from tests.soak.ledger import Ledger
from tests.soak.writers import Writer
from tests.support.network import Lan
from tests.support.nodes import NodeProcess, start_mesh, tree, wait_for

_STEADY_SECONDS, _REST_TRIES = 2, 8


@dataclass(frozen=True)
class Plan:
    nodes: int = 12
    seconds: float = 120
    seed: int = 1
    rate: float = 12  # saves a second, over all nodes
    settle_seconds: float = 180
    rest_seconds: float = 10
    faults: tuple[str, ...] = KINDS
    without: str | None = None
    reuses_names: bool = True  # by swaps, chains of renames and archiving


@dataclass
class Result:
    problems: list[Problem]
    fates: Counter
    faults: Counter


class SoakNode(NodeProcess):
    """A crash is one more problem to report, and the run goes on."""

    def __init__(self, folder, name, host, without, problems):
        super().__init__(folder, name, host=host)
        self._without, self._problems = without, problems

    def command(self, *words):
        if not self._without:
            return super().command(*words)
        weakened = [sys.executable, str(Path(__file__).with_name("weakened.py")), self._without]
        return [*self.host.prefix, *weakened, "--home", str(self.home.path), *map(str, words)]

    def stop(self, how=signal.SIGTERM):
        code = self.process and self.process.poll()
        try:
            super().stop(how)
            assert code is None
        except AssertionError:
            problem = Problem("crashed", f"{self.name} ended or logged a traceback: {self.output}")
            if problem not in self._problems:
                self._problems.append(problem)


def soak(plan, scratch):
    ledger, problems = Ledger(), []
    with ExitStack() as stack:
        journal = stack.enter_context((scratch / "soak.log").open("a", buffering=1))

        def say(text):
            for file in (journal, sys.stdout):
                file.write(f"{checker.clock(time.time())} {text}\n")
                file.flush()

        stack.callback(_keep, ledger, scratch / "ledger.log")
        nodes = _start(stack, plan, scratch, problems)
        writers = [Writer(node, number, ledger, plan.seed) for number, node in enumerate(nodes)]
        writers[0].plant(2 * plan.nodes)
        wait_for(lambda: all(tree(n.vault) == tree(nodes[0].vault) for n in nodes), "first sync")
        say(f"{plan.nodes} nodes write for {plan.seconds:g} s, from seed {plan.seed}")
        faults = Faults(writers, ledger, scratch, say)
        forgetting = Forgetting(writers, plan.seed, say)
        _write_through_faults(plan, writers, faults, forgetting)
        for node in nodes:
            if node.process.poll() is not None:
                node.stop()
                node.start()
        began = time.monotonic()
        if obstacle := _settle(nodes, plan.settle_seconds):
            problems.append(Problem("unsettled", f"after {plan.settle_seconds:g} s, {obstacle}"))
        else:
            say(f"settled {time.monotonic() - began - _STEADY_SECONDS:.1f} s after the last fault")
        forgetting.forget_those_lost(ledger)
        endings = _gather(nodes, plan.rest_seconds)
        problems += forgetting.problems()
        say(f"{len(forgetting.erased)} texts were erased, and {forgetting.pruned} versions pruned")
    fates = Counter(checker.fates(ledger, endings).values())
    result = Result(problems + checker.check(ledger, endings), fates, Counter(faults.struck))
    _print_figures(result, ledger, endings)
    return result


def _start(stack, plan, scratch, problems):
    lan, small = stack.enter_context(Lan()), scratch / "small-disk"
    stack.enter_context(small_disk(small, 128 + int(plan.seconds * plan.rate / 20)))
    nodes = []
    for number in range(plan.nodes):
        folder = small if number == plan.nodes - 1 else scratch
        nodes.append(SoakNode(folder, f"n{number}", lan.host(), plan.without, problems))
        nodes[-1].output = scratch / f"n{number}.out"
    return start_mesh(stack, nodes)


def _write_through_faults(plan, writers, faults, forgetting):
    stop = threading.Event()
    with ThreadPoolExecutor(len(writers) + len(plan.faults) + len(forgetting.jobs)) as threads:
        try:
            gap = plan.nodes / plan.rate
            work = [threads.submit(w.run, stop, gap, plan.reuses_names) for w in writers]
            work += [
                threads.submit(faults.run, kind, plan.seed, plan.seconds, stop)
                for kind in plan.faults
            ]
            work += [threads.submit(forgetting.run, job, stop) for job in forgetting.jobs]
            wait(work, plan.seconds, FIRST_EXCEPTION)
        finally:
            stop.set()
    for job in work:
        job.result()


def _settle(nodes, seconds):
    """What is still in the way, if anything. `sync` is not called: it would hide a missed event."""
    since = began = time.monotonic()
    while (obstacle := _obstacle(nodes)) or time.monotonic() < since + _STEADY_SECONDS:
        if obstacle:
            since = time.monotonic()
            if since > began + seconds:
                return obstacle
        time.sleep(0.3)
    return None


def _obstacle(nodes):
    statuses = {node.name: node.status() for node in nodes}
    for name, status in statuses.items():
        if apart := [peer["name"] for peer in status["peers"] if peer["state"] != "connected"]:
            return f"{name} is not connected to {', '.join(apart)}"
        if unerased := [line for line in status["attention"] if line.startswith("Yet to erase")]:
            return f"{name} says: {unerased[0]}"
        if any(status["vault"][state] for state in ("pending", "awaited", "paused")):
            return f"{name} is not done: {status['vault']}"
    if len(set((trees := {n: s["vault"]["tree"] for n, s in statuses.items()}).values())) > 1:
        return f"the trees differ: {trees}"
    return None


def _gather(nodes, rest_seconds):
    for _ in range(_REST_TRIES):  # tidying up may take a while, but must change nothing
        rests = outcome.watch_rest(nodes, rest_seconds)
        has_changed = any(rest.commits or rest.files_touched for rest in rests.values())
        if has_changed or not any(checker.unrest(rests)):
            break
    endings = {node.name: outcome.ask(node, rests[node.name]) for node in nodes}
    with ThreadPoolExecutor(len(nodes)) as threads:
        list(threads.map(SoakNode.stop, nodes))
    for node in nodes:
        outcome.search_home(node.home.path, endings[node.name])
    outcome.read_versions(nodes[0].home.path, endings[nodes[0].name].conflicts)
    return endings


def _keep(ledger, file):
    lines = {}
    for sign, entries in (("+", ledger.saved), ("-", ledger.removed)):
        for line, save in entries.items():
            lines.setdefault(save, []).append(sign + line.split()[1].decode())
    with file.open("w") as log:
        for save in ledger.actions:
            words = (checker.clock(save.at), save.node, save.action, save.path)
            print(*words, *lines.get(save, []), file=log)


def _print_figures(result, ledger, endings):
    first, rests = next(iter(endings.values())), [ending.rest for ending in endings.values()]
    for title, counts in (
        ("Faults", result.faults),
        ("Saves", Counter(save.action.partition(" from ")[0] for save in ledger.actions)),
        ("Lines", result.fates),
        ("Conflicts", Counter(conflict.kind for conflict in first.conflicts)),
    ):
        print(f"{title}: {counts.total()} ({', '.join(f'{n} {k}' for k, n in counts.items())})")
    print(
        f"Private markers: {len(ledger.markers)}\n"
        f"At rest, the busiest node: {max(rest.cpu_share for rest in rests):.2%} of a core, "
        f"{max(rest.packets / rest.seconds for rest in rests):.1f} data packets a second"
    )
