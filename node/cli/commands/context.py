"""Print the prompt that the agent's memory makes.

loremesh context
loremesh context --start     with the boot steps and the tasks to resume
"""

import argparse

from node.cli.twins import add_tool_arguments, report, run_tool
from node.home import Home
from node.memory.tools.context import handover
from node.memory.tools.toolbox import Toolbox


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_tool_arguments(parser, "context")
    parser.add_argument("--boot", action="store_true", help="Only the boot part, for a start hook")


def run(home: Home, args: argparse.Namespace) -> int:
    if args.boot:
        return report(Toolbox(home, "hook").run("boot", handover), args)
    return run_tool(home, args, "context")
