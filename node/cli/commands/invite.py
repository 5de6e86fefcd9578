"""Print the line that joins another machine to this mesh.

The code works once, for ten minutes. Whoever has it can join, so pass it on privately.

  loremesh invite
  loremesh invite --read-only      for an agent that reads the open web
  loremesh invite --list           which codes still work, and who used the others
  loremesh invite --cancel CODE
"""

from argparse import ArgumentParser, Namespace
from math import ceil
from typing import Any

from node.cli.output import conclude, plural, say, say_table
from node.client import call
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--read-only", action="store_true", help="it gets the vault, and can change nothing"
    )
    choice.add_argument("--list", action="store_true", help="the codes since the node started")
    choice.add_argument("--cancel", metavar="CODE", help="end a code before its time")


def run(home: Home, args: Namespace) -> int:
    if args.list:
        return _list(home, args)
    if args.cancel is not None:
        result = call(home, "cancel_invitation", code=args.cancel)
        return conclude(args.json, result, "That code no longer works.")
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


def _list(home: Home, args: Namespace) -> int:
    result = call(home, "invitations")
    if args.json or not result["invitations"]:
        return conclude(args.json, result, "No code has been issued since the node started.")
    say_table(("CODE", "ROLE", "STATE"), list(map(_row, result["invitations"])))
    for issued in result["invitations"]:
        if issued["refusal"]:
            say(f"\nA join with {issued['code']} was refused. {issued['refusal']}", "yellow")
    return 0


def _row(issued: dict[str, Any]) -> tuple[str, str, str]:
    details = {
        "open": f" for {plural(ceil(issued['seconds'] / 60), 'minute')}",
        "used": f" by {issued['joined']}",
    }
    role = "read-only" if issued["read_only"] else "writer"
    return issued["code"], role, issued["state"] + details.get(issued["state"], "")
