"""Make the running node a member of a mesh.

loremesh join CODE
loremesh join CODE --at desk.example:7466
"""

from argparse import ArgumentParser, Namespace

from node.cli.output import conclude
from node.client import call
from node.home import Home


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("code", metavar="CODE", nargs="+", help="from `loremesh invite`")
    parser.add_argument("--at", metavar="HOST:PORT", help="the inviter, if mDNS cannot find it")


def run(home: Home, args: Namespace) -> int:
    result = call(home, "join", code="".join(args.code), at=args.at)
    joined = "Joined as a read-only member" if result["read_only"] else "Joined"
    return conclude(args.json, result, f"{joined}. Members: {', '.join(result['members'])}")
