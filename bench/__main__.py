"""Measures Loremesh, Syncthing and Unison in network namespaces, and prints Markdown. Needs root.

make bench ARGS='--results figures.json --chart'
make bench ARGS='--quick'
make bench ARGS='--only save --tools loremesh --notes 1000 --saves 10'
make bench ARGS='--only none --results figures.json'
"""

import argparse
import compileall
import math
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from functools import partial
from operator import contains, eq
from pathlib import Path
from subprocess import TimeoutExpired

from bench import chart, tables
from bench.cluster import Cluster, Loremesh
from bench.results import OURS, Results, open_results
from bench.scenarios import SCENARIOS
from bench.syncthing import VERSIONS, Syncthing, find_program
from bench.trial import STANDARD_NOTES, Sizes, Trial
from bench.unison import Unison
from tests.support.needs import lacking
from tests.support.network import Lan

_SYNCTHINGS = [f"syncthing-{v}-{kind}" for kind in ("tuned", "default") for v in VERSIONS]
_TOOLS = [OURS, "unison", *_SYNCTHINGS]
_RIVALRY = [name for name, scenario in SCENARIOS.items() if scenario.kinds != (OURS,)]
# Syncthing 2 takes a minute for each first sync, so it is given only the rows that it wins.
_QUICK = dict.fromkeys(_TOOLS[:3], _RIVALRY) | {_SYNCTHINGS[1]: ["idle", "restart"]}
_QUICK_SIZES = Sizes(saves=15, idle_seconds=15)
_ROOT = Path(__file__).parent.parent
_CHART = _ROOT / "docs" / "performance.svg"


def main() -> int:
    args = _arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the nodes are stopped
    results = open_results(args.results, args.notes, STANDARD_NOTES)
    sizes = Sizes(results.notes, args.saves, args.idle, tuple(args.nodes), args.upgrade_from)
    tools = [tool for tool in _TOOLS if any(part in tool for part in args.tools)]
    plan = {tool: _scenarios_for(tool, args) for tool in tools}
    makers = {tool: _maker(tool, args.syncthing) for tool in plan if plan[tool]}
    if makers and (reason := lacking(*Lan.NEEDS, *makers.keys() & {"unison"})):
        raise SystemExit(f"Cannot run: {reason}.")
    for package in ("node", "protocol", "vault"):  # as installing does, or each start compiles them
        compileall.compile_dir(_ROOT / package, quiet=1)
    failed = []
    for tool, make in makers.items():
        with closing(Trial(make, sizes)) as trial:
            for name in plan[tool]:
                if not _measure(name, tool, trial, results):
                    failed.append(f"{name} ({tool})")
                if args.results:
                    results.save(args.results)
    print(tables.render(results, {name: scenario.title for name, scenario in SCENARIOS.items()}))
    if args.chart:
        args.chart.write_text(chart.draw(results))
    if failed:
        print(f"Could not be measured in full: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


def _scenarios_for(tool: str, args: argparse.Namespace) -> list[str]:
    names = _QUICK.get(tool, []) if args.quick else list(SCENARIOS)
    return [
        name
        for name in names
        if name in args.only
        and tool.endswith(SCENARIOS[name].kinds)
        and (name != "upgrade" or args.upgrade_from)
    ]


def _measure(name: str, tool: str, trial: Trial, results: Results) -> bool:
    """A failure does not end the run, and leaves no earlier figure in its place."""
    print(f"{tool}: {name}", end=" ", file=sys.stderr, flush=True)
    began, by_tool = time.monotonic(), results.figures.setdefault(name, {})
    by_tool.pop(tool, None)
    try:
        by_tool[tool] = SCENARIOS[name].run(trial)
    except Exception:
        traceback.print_exc()
        print(trial.running.log_ends() if trial.running else "", file=sys.stderr)
        with suppress(AssertionError, TimeoutExpired):  # it may well fail to stop too
            trial.close()
        return False
    print(f"took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return not any(map(math.isnan, by_tool[tool].values()))


def _maker(tool: str, given: list[Path]) -> Callable[[ExitStack, int], Cluster]:
    if tool == OURS:
        return Loremesh
    if tool == "unison":
        return Unison
    _, version, kind = tool.split("-")
    return partial(Syncthing, program=find_program(version, given), tuned=kind == "tuned")


def _list_of(known: Iterable[str], matches: Callable[[str, str], bool]) -> Callable[[str], object]:
    def read(typed: str) -> list[str]:
        for word in (words := typed.split(",")):
            if not any(matches(name, word) for name in known):
                raise argparse.ArgumentTypeError(f"{word!r} is not among: {', '.join(known)}")
        return words

    return read


def _arguments() -> argparse.Namespace:
    listed = "\n".join(f"  {name:<14}{scenario.title}" for name, scenario in SCENARIOS.items())
    parser = argparse.ArgumentParser(
        "python -m bench",
        description=__doc__,
        epilog=f"scenarios:\n{listed}\n\ntools:\n  " + "\n  ".join(_TOOLS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add, sizes = parser.add_argument, Sizes()
    scenarios, tools = _list_of([*SCENARIOS, "none"], eq), _list_of(_TOOLS, contains)
    add("--quick", action="store_true", help="only against the fastest peers, with fewer saves")
    add("--only", metavar="A,B", type=scenarios, default=list(SCENARIOS), help="scenarios")
    add("--tools", metavar="A,B", type=tools, default=_TOOLS, help="any part of a name will do")
    add("--notes", metavar="N", type=int, help="default: 10,000; other sizes scale with it")
    add("--saves", metavar="N", type=int, default=sizes.saves, help="for each delay, at least 2")
    add("--idle", metavar="S", type=float, default=sizes.idle_seconds, help="time watched at rest")
    add("--nodes", metavar="N", type=int, nargs="+", default=sizes.nodes, help="for `mesh`")
    add("--syncthing", metavar="PATH", type=Path, nargs="+", default=[], help="install nothing")
    add("--upgrade-from", metavar="PATH", type=Path, help="an earlier `loremesh`, for `upgrade`")
    add("--results", metavar="FILE", type=Path, help="add to this JSON file, and print all of it")
    add("--chart", metavar="FILE", type=Path, nargs="?", const=_CHART, help="default: in docs/")
    if parser.parse_args().quick:
        parser.set_defaults(saves=_QUICK_SIZES.saves, idle=_QUICK_SIZES.idle_seconds)
    return parser.parse_args()


sys.exit(main())
