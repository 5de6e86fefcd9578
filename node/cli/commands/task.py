"""List, get, create, update or cancel the agent's tasks.

loremesh task create --goal 'Renew the certificate'
loremesh task update --task-id T-20260301-001 --status done
loremesh task list --status running
"""

import argparse

from node.cli.twins import add_tool_arguments, run_tool
from node.home import Home


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_tool_arguments(parser, "task_control")


def run(home: Home, args: argparse.Namespace) -> int:
    return run_tool(home, args, "task_control")
