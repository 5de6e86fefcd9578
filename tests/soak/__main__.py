"""Real nodes write through faults, and then nothing may be lost or leaked. Needs root.

The seed fixes the faults and each writer's choices, but not how they interleave.
"""

import argparse
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.soak.faults import KINDS, needs_of
from tests.soak.run import Plan, soak
from tests.soak.weakened import SAFEGUARDS
from tests.support.needs import lacking

_SHOWN_OF_A_KIND = 8


def main():
    parser = argparse.ArgumentParser("python -m tests.soak", description=__doc__)
    add = parser.add_argument
    for option, name, kind, meaning in (
        ("--nodes", "nodes", int, "from 2 to 100"),
        ("--seconds", "seconds", float, "of writing and faults"),
        ("--seed", "seed", int, "of the faults and the writers"),
        ("--rate", "rate", float, "saves a second, over all nodes"),
        ("--settle", "settle_seconds", float, "seconds that the mesh then has to agree"),
        ("--rest", "rest_seconds", float, "seconds for which it must then be quiet"),
    ):
        shown = f"{meaning} (default: %(default)s)"
        add(option, dest=name, metavar="N", type=kind, default=getattr(Plan, name), help=shown)
    add("--skip", nargs="+", choices=KINDS, default=[], help="faults to leave out")
    add("--without", choices=SAFEGUARDS, help="take a safeguard out, to see the checker fail")
    add("--keep", action="store_true", help="keep the folders of a run that passes too")
    settings = vars(parser.parse_args())
    skipped, keep = settings.pop("skip"), settings.pop("keep")
    plan = Plan(**settings, faults=tuple(kind for kind in KINDS if kind not in skipped))
    if not 2 <= plan.nodes <= 100 or min(plan.seconds, plan.rate, plan.rest_seconds) <= 0:
        parser.error("--nodes is from 2 to 100, and times and the rate are above 0")
    if reason := lacking(*needs_of(plan.faults)):
        sys.exit(f"The soak {reason}. With --skip it leaves out a fault and what that needs.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the nodes are stopped
    scratch, passed = Path(tempfile.mkdtemp(prefix="soak-")), False
    try:
        problems = soak(plan, scratch).problems
        passed = not problems
        _report(problems, scratch / "problems.log")
    finally:
        if passed and not keep:
            shutil.rmtree(scratch)
        else:
            print(f"The nodes' homes and logs, and the ledger of saves, are in {scratch}")
    return not passed


def _report(problems, file):
    file.write_text("".join(f"{kind}: {detail}\n" for kind, detail in problems))
    counts = Counter()
    for kind, detail in problems:
        counts[kind] += 1
        if counts[kind] <= _SHOWN_OF_A_KIND:
            print(f"{kind}: {detail}")
    print(f"FAILED: {', '.join(f'{n} {k}' for k, n in counts.items())}" if counts else "Passed.")


sys.exit(main())
