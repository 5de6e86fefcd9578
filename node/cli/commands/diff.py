"""Show what a commit changed.

loremesh diff --at 3f9c2ab
loremesh diff plans/launch.md    the last change to this note
"""

from argparse import ArgumentParser, Namespace

from node.cli.history import path_of, read, say_difference, short
from node.cli.output import conclude, local_time, say
from node.home import Home
from protocol import limits


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", nargs="?", default="")
    parser.add_argument("--at", metavar="COMMIT", help="default: the last")


def run(home: Home, args: Namespace) -> int:
    result = read(home, "diff", path=args.path, at=args.at, limit=limits.COMMIT_CHANGES)
    if args.json:
        return conclude(args.json, result, "")
    say(f"{short(result['commit'])}  {local_time(result['time'])}  {result['node']}", "dim")
    for change in result["changes"]:
        say(f"\n{change['action']} {path_of(change)}", "bold")
        say_difference(change)
        if change["diff"] == "" and change["old_size"] not in (None, change["size"]):
            say("No line changed but for its ending.", "dim")
    return 0
