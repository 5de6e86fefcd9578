"""Add a private note to today's notes.

loremesh note 'The staging database moved to port 5433'
some-command | loremesh note -
"""

import argparse

from node.cli.twins import add_tool_arguments, run_tool
from node.home import Home


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_tool_arguments(parser, "write_note")


def run(home: Home, args: argparse.Namespace) -> int:
    return run_tool(home, args, "write_note")
