"""Serve the agent's tools over MCP on standard input and output.

The agent starts this itself; `loremesh connect` tells it how. The node need not be running.

  loremesh mcp --profile coding
"""

import argparse

from node.home import Home
from node.memory.workspace.tool_table import PROFILES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", choices=PROFILES, default="full", help="which tools to offer")


def run(home: Home, args: argparse.Namespace) -> int:
    from node.memory.tools.toolbox import Toolbox

    toolbox = Toolbox(home, "mcp", args.profile, watching=True)
    from node.api.mcp_server import serve  # slow, so only once the node is known to exist

    serve(toolbox)
    return 0
