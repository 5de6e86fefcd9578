"""Take the vault folder as it is now, after it was lost or replaced.

Missing notes are written back from history. Nothing is deleted from the mesh, and a file that
differs is listed as a conflict.

  loremesh rebind
"""

from argparse import Namespace

from node.cli.output import conclude
from node.client import call
from node.home import Home


def run(home: Home, args: Namespace) -> int:
    result = call(home, "rebind")
    return conclude(args.json, result, f"Syncing {result['vault']} again.")
