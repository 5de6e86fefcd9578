"""Print a version of a note.

loremesh show plans/launch.md --at "yesterday 14:00"
loremesh show logo.png --at 3f9c2ab > old-logo.png
"""

import sys
from argparse import ArgumentParser, Namespace

from node.cli.output import conclude, say_bytes
from node.client import request
from node.home import Home
from protocol.errors import LoremeshError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH")
    parser.add_argument("--at", metavar="WHEN", help="COMMIT, COMMIT~ (just before), 2h, 14:00")


def run(home: Home, args: Namespace) -> int:
    with request(home, "show", path=args.path, at=args.at) as response:
        if not args.json and not sys.stdout.isatty():
            while chunk := response.read(1 << 20):
                say_bytes(chunk)
            if response.length:
                raise LoremeshError("The node stopped before the whole file was written.")
            return 0
        text = response.read().decode(errors="replace")
    return conclude(args.json, {"path": args.path, "content": text}, text.removesuffix("\n"))
