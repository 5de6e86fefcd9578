"""Wait until this node and every connected peer hold the same notes.

Saves sync by themselves; this is for scripts, and for closing a laptop with a clear mind.

  loremesh sync --timeout 30
"""

from argparse import ArgumentParser, Namespace

from node.cli.output import conclude, warn
from node.cli.progress import showing_progress
from node.client import call
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--timeout", metavar="S", type=float, default=600, help="default: 600")


def run(home: Home, args: Namespace) -> int:
    with showing_progress(home):
        result = call(home, "sync", timeout=args.timeout)
    if held := call(home, "held")["held"]:
        warn(f"Files held back, and so not synced: {len(held)}. See: loremesh held")
    peers, absent = ", ".join(result["peers"]), ", ".join(result["not_connected"])
    text = f"In sync with {peers}." if peers else "Saved on this node only."
    if absent:
        text += f" Not connected: {absent}."
    return conclude(args.json, result, text)
