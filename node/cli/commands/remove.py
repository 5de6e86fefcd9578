"""Cut a member off, on every member. Its past work stays.

loremesh remove laptop
"""

from argparse import ArgumentParser, Namespace

from node.cli.output import conclude
from node.client import call
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("node", metavar="NODE", help="a name, or the start of an id")


def run(home: Home, args: Namespace) -> int:
    result = call(home, "remove", member=args.node)
    text = (
        f"Removed {result['removed']}. Members that are offline learn of it at their next contact."
    )
    return conclude(args.json, result, text)
