"""Let a held file, or a held mass deletion, go out.

What reaches another node stays in its history and cannot be taken back.

  loremesh release templates/SOUL.md
  loremesh release --deletions
"""

from argparse import ArgumentParser, Namespace

from node.cli.output import conclude
from node.client import call
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", nargs="?")
    parser.add_argument("--deletions", action="store_true", help="every held mass change")


def run(home: Home, args: Namespace) -> int:
    result = call(home, "release", path=args.path, deletions=args.deletions)
    what = args.path or f"{len(result['released'])} files"
    return conclude(args.json, result, f"Released {what}.")
