"""Show what was done to the agent's memory, and by whom.

The log holds hashes of content, never the content.

  loremesh audit
  loremesh audit MEMORY.md --limit 5
  loremesh audit --refused
"""

import argparse
from datetime import datetime
from itertools import islice

from node.cli.output import say, say_json, say_table
from node.home import Home
from node.memory.write.audit import Audit, AuditRecord


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?", help="only this file")
    parser.add_argument("--refused", action="store_true", help="only what was not carried out")
    parser.add_argument("--limit", metavar="N", type=int, default=50, help="default: 50")


def run(home: Home, args: argparse.Namespace) -> int:
    chosen = (
        entry
        for entry in Audit(home).entries()
        if args.file in (None, entry.file) and not (args.refused and entry.outcome == "ok")
    )
    entries = list(islice(chosen, max(args.limit, 0)))[::-1]
    if args.json:
        say_json({"entries": entries})
    elif entries:
        say_table(("TIME", "BY", "OPERATION", "FILE", "OUTCOME", "HASH"), list(map(_row, entries)))
    else:
        say("Nothing is logged.")
    return 0


def _row(entry: AuditRecord) -> tuple[str, ...]:
    moment = f"{datetime.fromtimestamp(entry.time):%Y-%m-%d %H:%M:%S}"
    digest = (entry.hash or "")[:12]
    return moment, entry.actor, entry.operation, entry.file, entry.outcome, digest
