"""Let a held file, or a held mass change, go out.

What reaches another node stays in its history, unless you erase it.

  loremesh release --shown 3f9c2ab41d07    just what `loremesh held` listed with that id
  loremesh release templates/SOUL.md       that file, as it is now
  loremesh release --deletions             every mass change that is held now
"""

from argparse import ArgumentParser, Namespace

from node.cli.output import conclude, plural
from node.client import call
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", nargs="?")
    parser.add_argument("--deletions", action="store_true", help="every held mass change")
    parser.add_argument("--shown", metavar="ID", help="what was listed with ID, if it is unchanged")


def run(home: Home, args: Namespace) -> int:
    result = call(home, "release", path=args.path, deletions=args.deletions, shown=args.shown)
    paths = result["released"]
    what = paths[0] if len(paths) == 1 else plural(len(paths), "file")
    return conclude(args.json, result, f"Released {what}.")
