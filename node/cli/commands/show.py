"""Print a version of a note.

loremesh show plans/launch.md --at "yesterday 14:00"
loremesh show logo.png --at 3f9c2ab > old-logo.png
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator

from node.cli.history import either
from node.cli.output import conclude, say_bytes
from node.client import request
from node.home import Home
from protocol.errors import LoremeshError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH")
    parser.add_argument("--at", metavar="WHEN", help="COMMIT, COMMIT~ (just before), 2h, 14:00")


def run(home: Home, args: Namespace) -> int:
    either(
        home,
        lambda: _print(_from_node(home, args), args),
        lambda reading: _print(reading.archive.stream(reading.show(args.path, args.at)), args),
    )
    return 0


def _from_node(home: Home, args: Namespace) -> Iterator[bytes]:
    with request(home, "show", path=args.path, at=args.at) as response:
        while chunk := response.read(1 << 20):
            yield chunk
        if response.length:
            raise LoremeshError("The node stopped before the whole file was written.")


def _print(chunks: Iterable[bytes], args: Namespace) -> None:
    if args.json or sys.stdout.isatty():
        text = b"".join(chunks).decode(errors="replace")
        conclude(args.json, {"path": args.path, "content": text}, text.removesuffix("\n"))
    else:
        for chunk in chunks:
            say_bytes(chunk)
