"""Leave the mesh and take a new key. Notes and history stay here.

loremesh leave
"""

from argparse import Namespace

from node.cli.output import conclude, warn
from node.client import call
from node.home import Home


def run(home: Home, args: Namespace) -> int:
    result = call(home, "leave")
    if not result["told"]:
        warn(f"No member was online. On one of them, run: loremesh remove {result['old_id'][:8]}")
    return conclude(args.json, result, "This node is on its own, with a new key.")
