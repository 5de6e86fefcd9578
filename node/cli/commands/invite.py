"""Print the line that joins another machine to this mesh.

The code works once, for ten minutes. Whoever has it can join, so pass it on privately.

  loremesh invite
  loremesh invite --read-only    for an agent that reads the open web
"""

from argparse import ArgumentParser, Namespace

from node.cli.output import conclude
from node.client import call
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--read-only", action="store_true", help="it gets the vault, and can change nothing"
    )


def run(home: Home, args: Namespace) -> int:
    result = call(home, "invite", read_only=args.read_only)
    text = (
        f"On the other machine, within {result['seconds'] // 60} minutes:\n\n"
        f"  loremesh up --join {result['code']}\n\n"
        f"If its node is running already: loremesh join {result['code']}\n"
        f"If it is on another network, add: --at {' or '.join(result['addresses'])}"
    )
    if args.read_only:
        text += "\n\nIt will be a read-only member: it gets every note, and can change none."
    return conclude(args.json, result, text)
