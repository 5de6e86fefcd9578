"""Give this node another name, on every member.

loremesh rename kitchen-pi
"""

from argparse import ArgumentParser, Namespace

from node.cli.output import conclude
from node.client import call
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")


def run(home: Home, args: Namespace) -> int:
    return conclude(
        args.json, call(home, "rename", name=args.name), f"This node is now {args.name}."
    )
