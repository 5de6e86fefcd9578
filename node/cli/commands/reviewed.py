"""Record that you read a stale file and that it is still right.

  loremesh reviewed SOUL.md PRINCIPLES.md

It sets the file's modification time to now and changes no byte.
"""

import argparse
import os

from node.cli.output import say, say_json
from node.cli.workspace import add_workspace_option, chosen_workspace
from node.home import Home
from node.memory.workspace.layout import AGENTS, LESSONS, MEMORY, PRINCIPLES, SOUL
from node.memory.workspace.reading import read_plain
from node.memory.write.audit import Audit, content_hash
from protocol.errors import LoremeshError

REVIEWABLE = (SOUL, PRINCIPLES, AGENTS, MEMORY, LESSONS)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help=", ".join(REVIEWABLE))
    add_workspace_option(parser)


def run(home: Home, args: argparse.Namespace) -> int:
    workspace = chosen_workspace(home, args)
    by_base = {os.path.basename(name).lower(): name for name in REVIEWABLE}
    names = []
    for given in args.files:
        if not (name := by_base.get(os.path.basename(given).lower())):
            raise LoremeshError(f"{given} needs no review. These do: {', '.join(REVIEWABLE)}")
        if not (workspace / name).is_file():
            raise LoremeshError(f"There is no {name} in {workspace}.")
        names.append(name)
    for name in names:
        with Audit(home).recording("owner", "review", name) as entry:
            entry.hash = content_hash(read_plain((workspace / name).resolve()))
            os.utime(workspace / name)
    if args.json:
        say_json({"reviewed": names})
    else:
        say(f"Reviewed: {', '.join(names)}")
    return 0
