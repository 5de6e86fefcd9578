"""Show the history of a note, a folder or the vault.

loremesh log
loremesh log plans/launch.md --limit 200
"""

from argparse import ArgumentParser, Namespace
from typing import Any

from node.cli.output import conclude, local_time, say, say_table
from node.client import call
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", nargs="?", default="")
    parser.add_argument("--limit", metavar="N", type=int, default=50, help="default: 50")


def run(home: Home, args: Namespace) -> int:
    result = call(home, "log", path=args.path, limit=args.limit)
    if args.json or not result["commits"]:
        return conclude(args.json, result, "No edits yet. Save a note in the vault.")
    rows = [
        (c["commit"][:10], local_time(c["time"]), c["node"], _what(c)) for c in result["commits"]
    ]
    say_table(("COMMIT", "TIME", "NODE", "CHANGE"), rows)
    if len(rows) == args.limit:
        say(f"These are the last {args.limit}. For more, raise --limit.", "dim")
    return 0


def _what(commit: dict[str, Any]) -> str:
    if not commit["changes"]:
        return ""
    first, more = commit["changes"][0], commit["changed"] - 1
    source = f"{first['renamed_from']} to " if "renamed_from" in first else ""
    return f"{first['action']} {source}{first['path']}" + (f" and {more} more" if more else "")
