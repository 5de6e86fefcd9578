"""Serve the agent's tools over MCP on standard input and output.

The agent starts this itself; `loremesh connect` tells it how. The node need not be running.

  loremesh mcp --profile coding
"""

import argparse

from node.cli.caller import add_caller_options, caller_of
from node.home import Home
from node.memory.tools.fits import OPENCLAW
from node.memory.upkeep.checkpoint import is_run_by_openclaw


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_caller_options(parser)


def run(home: Home, args: argparse.Namespace) -> int:
    from node.memory.tools.toolbox import Toolbox

    caller = caller_of(args)
    caller = caller._replace(shared_only=caller.fit is OPENCLAW or is_run_by_openclaw())
    toolbox = Toolbox(home, "mcp", caller, watching=True)
    from node.api.mcp_server import serve  # slow, so only once the node is known to exist

    serve(toolbox)
    return 0
