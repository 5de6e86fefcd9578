"""List what is not syncing, and why.

loremesh held
"""

from argparse import Namespace

from node.cli.output import conclude, say, say_table
from node.client import call
from node.home import Home


def run(home: Home, args: Namespace) -> int:
    result = call(home, "held")
    if args.json or not result["held"]:
        return conclude(args.json, result, "Nothing is held.")
    say_table(("PATH", "REASON"), [(hold["path"], hold["reason"]) for hold in result["held"]])
    kinds = {hold["kind"] for hold in result["held"]}
    if kinds & {"mass", "old-copy"}:
        say("\nBring those files back: loremesh restore")
        say("(Any text that history lacks is moved to .loremesh/replaced in the vault.)")
        say("Or do the same on every node: loremesh release --deletions")
    if "read-only" in kinds:
        say("\nThose stay as they are, and get no edits from other members meanwhile.")
        say("To take the mesh's version again: loremesh restore [PATH]")
        say("(What was saved here is moved to .loremesh/replaced in the vault.)")
    if kinds & {"private", "late"}:
        say("\nTo share one anyway, for good: loremesh release PATH")
    return 0
