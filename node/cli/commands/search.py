"""Search private memory and the vault.

loremesh search backup schedule
loremesh search --scope shared deploy
"""

import argparse

from node.cli.twins import add_tool_arguments, run_tool
from node.home import Home


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_tool_arguments(parser, "search")


def run(home: Home, args: argparse.Namespace) -> int:
    return run_tool(home, args, "search")
