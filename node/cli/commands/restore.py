"""Bring back a note, a folder or the vault as it was.

It is a new commit, so it can be undone. Without --at it brings back the files of a held
mass deletion.

  loremesh restore plans/launch.md --at 2h
  loremesh restore plans --at "yesterday 14:00"
  loremesh restore
"""

from argparse import ArgumentParser, Namespace

from node.cli.output import conclude
from node.cli.progress import showing_progress
from node.client import call
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", nargs="?", default="")
    parser.add_argument("--at", metavar="WHEN", help="COMMIT, COMMIT~ (just before), 2h, 14:00")


def run(home: Home, args: Namespace) -> int:
    with showing_progress(home):
        result = call(home, "restore", path=args.path, at=args.at)
    paths = result["restored"]
    what = paths[0] if len(paths) == 1 else f"{len(paths)} files"
    return conclude(args.json, result, f"Restored {what}." if paths else "It is as it was then.")
