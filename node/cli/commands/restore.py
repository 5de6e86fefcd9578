"""Bring back a note, a folder or the vault as it was.

It is a new commit, so it can be undone. Without --at it brings back the files of a held
mass deletion.

  loremesh restore plans/launch.md --at 2h
  loremesh restore plans --at "yesterday 14:00"
  loremesh restore
"""

from argparse import ArgumentParser, Namespace

from node.cli.history import go_back
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", nargs="?", default="")
    parser.add_argument("--at", metavar="WHEN", help="COMMIT, COMMIT~ (just before), 2h, 14:00")
    parser.add_argument("--dry-run", action="store_true", help="only say what would change")


def run(home: Home, args: Namespace) -> int:
    arguments = {"at": args.at, "path": args.path}
    return go_back(home, args, "restore", arguments, unchanged="It is as it was then.")
