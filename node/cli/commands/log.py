"""Show the history of a note, a folder or the vault.

loremesh log
loremesh log plans/launch.md --limit 200
loremesh log --since yesterday
"""

import shlex
from argparse import ArgumentParser, Namespace
from typing import Any

from node.cli.history import path_of, read, short
from node.cli.output import conclude, local_time, plural, say, say_table
from node.home import Home
from protocol import limits
from protocol.errors import LoremeshError

_USUAL, _MOST = 50, 100_000
_PATHS_PRINTED = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", nargs="?", default="")
    parser.add_argument("--since", metavar="WHEN", help="COMMIT, 2h, yesterday; names every path")
    parser.add_argument("--limit", metavar="N", type=int, help="default: 50, or all since WHEN")


def run(home: Home, args: Namespace) -> int:
    limit = (_MOST if args.since else _USUAL) if args.limit is None else args.limit
    if not 0 < limit <= _MOST:
        raise LoremeshError(f"--limit must be from 1 to {_MOST}.")
    paths = limits.COMMIT_CHANGES if args.since else _USUAL if args.json else _PATHS_PRINTED
    result = read(home, "log", path=args.path, limit=limit, since=args.since, paths=paths)
    if args.json or not result["commits"]:
        nothing = "Nothing has changed since then." if args.since else ""
        return conclude(args.json, result, nothing or "No edits yet. Save a note in the vault.")
    entries = sorted(result["merged"] + result["commits"], key=lambda entry: -entry["time"])
    say_table(("COMMIT", "TIME", "NODE", "CHANGE"), [row for e in entries for row in _rows(e)])
    if len(result["commits"]) == limit:
        say(f"These are the last {limit}. For more, raise --limit.", "dim")
    if result["renamed_to"]:
        say(f"This note is now {result['renamed_to']}.", "dim")
    if result["earlier"]:
        command = f"loremesh show {shlex.quote(args.path)} --at {short(result['earlier'])}"
        say(f"Another note had this name before. Its last version: {command}", "dim")
    return 0


def _rows(entry: dict[str, Any]) -> list[tuple[str, ...]]:
    lines = [_what(change) for change in entry["changes"]]
    if erased := entry["erased"]:
        lines.append(f"erased {plural(erased, 'past version')}")
    if more := entry["changed"] - len(entry["changes"]):
        lines.append(f"and {more} more: loremesh diff --at {short(entry['commit'])}")
    first = (short(entry["commit"]), local_time(entry["time"]), entry["node"])
    return [(*(("", "", "") if number else first), line) for number, line in enumerate(lines)]


def _what(change: dict[str, Any]) -> str:
    how = " (by deleting it)" if change.get("deleted") and change["action"] != "deleted" else ""
    return f"{change['action']} {path_of(change)}{how}"
