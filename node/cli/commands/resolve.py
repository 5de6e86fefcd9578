"""Clear a note's conflict on every node.

loremesh resolve plans/launch.md              accept the note as it stands
loremesh resolve plans/launch.md --keep pi    take pi's version
loremesh resolve plans/launch.md --keep both  keep both texts
"""

from argparse import ArgumentParser, Namespace

from node.cli.output import conclude
from node.client import call
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH")
    parser.add_argument("--keep", metavar="NODE|COMMIT|both")


def run(home: Home, args: Namespace) -> int:
    result = call(home, "resolve", path=args.path, keep=args.keep)
    return conclude(args.json, result, f"Resolved {result['resolved']}.")
