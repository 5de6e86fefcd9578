"""Copy one private lesson or note into the vault.

Every member receives it, and it stays in history unless you erase it.

  loremesh share 'rsync needs' --dry-run     words that only that entry has
  loremesh share 2026-03-01.2 --to ops/backups.md
"""

import argparse

from node.cli.twins import report
from node.home import Home
from node.memory.tools.share import share
from node.memory.tools.toolbox import Toolbox


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", metavar="WORDS", nargs="+", help="from the entry, or a note's id")
    parser.add_argument("--to", metavar="PATH", help="default: lessons/NODE.md or notes/NODE.md")
    parser.add_argument("--dry-run", action="store_true", help="only show what would be shared")


def run(home: Home, args: argparse.Namespace) -> int:
    words = " ".join(args.words)
    toolbox = Toolbox(home, "cli")
    reply = toolbox.run("share", lambda call: share(call, words, args.to, dry_run=args.dry_run))
    return report(reply, args)
