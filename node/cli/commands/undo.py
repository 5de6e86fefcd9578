"""Take back what one commit did, and keep what was done since.

loremesh undo 3f9c2ab
loremesh undo 3f9c2ab plans --dry-run
"""

from argparse import ArgumentParser, Namespace

from node.cli.history import go_back
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("commit", metavar="COMMIT")
    parser.add_argument("path", metavar="PATH", nargs="?", default="", help="only at or below this")
    parser.add_argument("--dry-run", action="store_true", help="only say what would change")


def run(home: Home, args: Namespace) -> int:
    arguments = {"at": args.commit, "path": args.path}
    return go_back(home, args, "undo", arguments, unchanged="That is undone already.")
