"""List stored compliance reports, newest first.

loremesh reports
loremesh reports pi --limit 100
"""

from argparse import ArgumentParser, Namespace

from node.cli.output import local_time, say_json, say_table
from node.client import call
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("node", metavar="NODE", nargs="?")
    parser.add_argument("--limit", metavar="N", type=int, default=20)


def run(home: Home, args: Namespace) -> int:
    result = call(home, "reports", member=args.node, limit=args.limit)
    if args.json:
        say_json(result)
    else:
        keys = ("subject", "score", "findings", "checker")
        rows = [[local_time(row["time"]), *(row[key] for key in keys)] for row in result["reports"]]
        say_table(("TIME", "NODE", "SCORE", "FINDINGS", "CHECKED BY"), rows)
    return 0
