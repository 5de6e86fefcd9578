"""Take back what one commit did, and keep what was done since.

loremesh undo 3f9c2ab
loremesh undo 3f9c2ab plans --dry-run
"""

from argparse import ArgumentParser, Namespace

from node.cli.history import report
from node.cli.progress import showing_progress
from node.client import call
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("commit", metavar="COMMIT")
    parser.add_argument("path", metavar="PATH", nargs="?", default="", help="only at or below this")
    parser.add_argument("--dry-run", action="store_true", help="only say what would change")


def run(home: Home, args: Namespace) -> int:
    with showing_progress(home):
        result = call(home, "undo", at=args.commit, path=args.path, dry_run=args.dry_run)
    unchanged = "That is undone already."
    return report(result, as_json=args.json, dry_run=args.dry_run, unchanged=unchanged)
